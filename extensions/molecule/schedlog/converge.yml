---
- name: Deploy the schedule log's service alone
  hosts: north:annex1
  gather_facts: false
  vars:
    gridwarden_schedlog_monitor: true
    gridwarden_schedlog_rotate_megabytes: 1
  roles:
    - gridwarden.sge.gridwarden_schedlog
