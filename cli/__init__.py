"""The `reelset` command: arguments and display."""
