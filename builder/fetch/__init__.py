"""Getting the bytes of a source that is not a plain local file."""
