"""The agent on an execution host. It needs only the standard library."""
