"""The extract stage: from one decode of each video to rows in parts."""
