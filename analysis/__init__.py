"""Statistics, the report and validation training."""
