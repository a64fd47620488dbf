"""The task runner that all stages share: leases and commits in a folder, with no coordinator."""
