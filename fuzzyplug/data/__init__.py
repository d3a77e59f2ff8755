"""In-memory expression data: scale detection, quality control, patients and confounders."""
