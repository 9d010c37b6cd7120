"""Who starts next: a policy and a pure planner."""
