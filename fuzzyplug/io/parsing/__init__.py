"""Parsing shared by all readers: lines, cells, numbers, tables, ids and size limits."""
