"""The figures of a report, gathered shard by shard."""
