"""Scores from embedding models: distances, CLIPScore, recall and zero-shot accuracy."""
