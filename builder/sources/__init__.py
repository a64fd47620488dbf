"""From what the user names to a plan of sources."""
