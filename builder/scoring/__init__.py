"""Model scores: numbers for every row, from the same resumable stage as captions."""
