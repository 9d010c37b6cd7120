"""The cell's configuration as code: its shape in YAML, its checks, and a pure planner."""
