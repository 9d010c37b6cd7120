"""Closing hosts for maintenance: the options and a pure planner."""
