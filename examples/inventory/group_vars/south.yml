---
gridwarden_sge_root: /opt/sge
gridwarden_sge_cell: south

# The smaller cell gets each new policy first.
gridwarden_rollout_canary: true
