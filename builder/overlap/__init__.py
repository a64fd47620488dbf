"""What a dataset shares with benchmarks: by the names in their lists, and by their videos."""
