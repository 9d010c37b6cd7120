---
- name: Check every host's new policy, and find the cells that it changes
  hosts: "{{ gridwarden_hosts | default('qmasters' if 'qmasters' in groups else 'all') }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  tasks:
    - name: Plan the rollout
      ansible.builtin.import_role:
        name: gridwarden.sge.gridwarden
        tasks_from: rollout_plan

# Each host of the first play has the same list of batches.
- name: Roll the policy out, to a canary and then in batches
  hosts: "{{ __gridwarden_planned | flatten or '!all' }}"
  serial: "{{ __gridwarden_planned | map('length') | list or 1 }}"
  gather_facts: false
  become: true
  any_errors_fatal: true
  vars:
    __gridwarden_planned: >-
      {{ hostvars[groups.gridwarden_rollout[0]]['__gridwarden_batches'] if groups.gridwarden_rollout | default([]) else [] }}
  tasks:
    - name: Roll out to this batch
      ansible.builtin.import_role:
        name: gridwarden.sge.gridwarden
        tasks_from: rollout_batch
