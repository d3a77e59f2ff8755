"""Quality control: detection of failed samples and scale outliers."""
