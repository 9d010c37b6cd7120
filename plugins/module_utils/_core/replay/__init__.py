"""Run the past, as an accounting file tells it, under other rules."""
