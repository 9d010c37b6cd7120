---
- name: Check the condo
  hosts: qmasters
  gather_facts: false
  vars_files:
    - ../../../roles/gridwarden/vars/main/layers.yml
  tasks:
    - name: Run preflight until it finds nothing, as the agents are known only from their hosts' load reports
      gridwarden.sge.sge_preflight_info:
        preempt: "{{ __gridwarden_preempt }}"
        user: gridwarden
      register: preflight
      until: preflight.findings == []
      retries: 40
      delay: 4
