"""What the roles need to know of a host, and what they change in a cell."""
