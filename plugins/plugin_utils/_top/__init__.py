"""The terminal view. All of its own marks are ASCII, and none needs colour."""
