"""The dataset format: schemas, the manifest and shards."""
