"""PyTorch batches, straight from the shards."""
