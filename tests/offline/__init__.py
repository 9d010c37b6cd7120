"""Tests that need no cluster, but a browser or many runs of Ansible."""
