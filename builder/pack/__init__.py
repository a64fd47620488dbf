"""The pack stage: the only code that changes a dataset's shards, manifest and card."""
