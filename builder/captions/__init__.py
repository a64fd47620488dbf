"""The annotate stage: text for every row."""
