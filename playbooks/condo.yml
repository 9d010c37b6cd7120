---
- name: Make the cell a condo
  hosts: qmasters:execution_hosts
  gather_facts: false
  become: true
  roles:
    - gridwarden.sge.gridwarden_condo
