"""The schedule log that the scheduler writes under MONITOR=1."""
