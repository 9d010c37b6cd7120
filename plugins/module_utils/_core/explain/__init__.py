"""Answers about one job, from the planner, the ledger and the journal."""
