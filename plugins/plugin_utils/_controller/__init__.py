"""The controller: its config, its loop, what wakes it and what it says of itself."""
