---
gridwarden_host_preempt:
  job_notes: false
