"""The text summary, the HTML report and the output directory of a study."""
