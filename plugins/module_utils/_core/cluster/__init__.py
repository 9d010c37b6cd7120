"""Immutable values that describe a cluster, and indexed queries over them."""
