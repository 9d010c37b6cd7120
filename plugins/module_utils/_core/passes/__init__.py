"""The one path: read, plan, record the intent, act, read again, record the outcome."""
