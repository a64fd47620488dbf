"""Validation by contrastive training."""
