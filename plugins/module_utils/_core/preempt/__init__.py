"""The preemption policy and its pure planner."""
