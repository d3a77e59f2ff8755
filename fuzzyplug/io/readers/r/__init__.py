"""R data files: parsing (`r_values`), classes (`r_classes`), conversion (`r_content`), reader."""
