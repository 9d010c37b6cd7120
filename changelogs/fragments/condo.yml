---
major_changes:
  - The role ``gridwarden_condo`` and the playbook ``condo`` build the queues, the node agents and the controller of a condo from ``gridwarden_owners``, a mapping of each group to its hosts and members.
