"""Read a cell, and say where a policy cannot work there."""
