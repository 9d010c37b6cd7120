---
- name: Check that the interval is published
  hosts: north:annex1
  gather_facts: false
  tasks:
    - name: Find the cell
      gridwarden.sge._deployment_info:
        service: schedlog
        sge_root: "{{ gridwarden_sge_root | default(omit) }}"
        sge_cell: "{{ gridwarden_sge_cell | default(omit) }}"
      register: found
      failed_when: not found.deployment.settled

    - name: Wait for schedule.last
      ansible.builtin.wait_for:
        path: "{{ found.deployment.common }}/schedule.last"
        timeout: 60
