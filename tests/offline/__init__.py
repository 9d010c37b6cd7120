"""Tests that need no cluster, but a browser, many runs of Ansible or many seconds."""
