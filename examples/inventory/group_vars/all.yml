---
ansible_pipelining: true

# The policy of the whole fleet.
gridwarden_priority_queues: [owner.q]
gridwarden_preempt:
  slots_per_host: 4

# A rollout stops at a cell where the new policy would at once suspend more than this.
gridwarden_rollout_max_suspended_slots: 64
