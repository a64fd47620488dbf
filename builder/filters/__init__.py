"""Scores of rows, the filters that judge by them, and examples of what was dropped."""
