"""The survival outcome: right-censored times to an event."""
