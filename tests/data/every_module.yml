---
- name: Run each module once, with options shared through the action group
  hosts: all
  gather_facts: false
  module_defaults:
    group/gridwarden.sge.sge:
      sge_cell: default
  tasks:
    - name: Save a snapshot
      gridwarden.sge.sge_snapshot:
        dest: "{{ saved }}"
    - name: Read it back
      gridwarden.sge.sge_snapshot:
        src: "{{ saved }}"
        include: [jobs]
      register: cluster
      failed_when: cluster.summary.suspended_tasks != 1 or '7+7' not in cluster.jobs[0].name
    - name: Publish the schedule
      gridwarden.sge.sge_schedlog:
    - name: Check the cell
      gridwarden.sge.sge_preflight_info:
        preempt:
          priority_queues: [owner.q]
    - name: Order the pending jobs
      gridwarden.sge.sge_dispatch:
        prime: {job_order: no_sort}
        time_zone: Europe/Berlin
        configure_scheduler: true
      check_mode: true
    - name: Release
      gridwarden.sge.sge_preempt:
        state: released
