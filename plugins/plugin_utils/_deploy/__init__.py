"""What the roles work out on the control node: the files that a host should have, and what is left to do."""
