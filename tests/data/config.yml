---
sge_root: /opt/sge
poll_interval: 1.5
shadow: false
preempt:
  priority_tiers:
    - [urgent.q]
    - [owner.q, "lab-*"]
  slots_per_host_overrides:
    "@fat": 64
  victim_order: oldest
  h_rt_frozen_share: 0.2
schedlog:
  dest: /tmp/schedule.last
