"""The parser, the planners and the records. Nothing in here imports Ansible."""
