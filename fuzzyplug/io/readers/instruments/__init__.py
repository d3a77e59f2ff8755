"""Readers for the exports of instruments. Each vendor's module declares its `export.Format`s."""
