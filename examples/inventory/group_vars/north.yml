---
# Debian's default cell, which needs no sge_root. Both masters get this policy, laid over the fleet's.
gridwarden_group_preempt:
  exempt_users: [backup]
