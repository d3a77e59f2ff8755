"""The model file: a zip of JSON and arrays, with a migration from each earlier format."""
