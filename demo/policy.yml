---
gridwarden_priority_queues: [owner.q]
gridwarden_preempt:
  slots_per_host: 4
