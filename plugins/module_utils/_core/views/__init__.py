"""What the terminal view, the report and the inventory show, apart from how they show it."""
