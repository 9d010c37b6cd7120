---
- name: Take execution hosts through a drain, the site's own tasks and a return, a batch at a time
  hosts: "{{ gridwarden_nodes }}"
  gather_facts: false
  become: true
  serial: "{{ gridwarden_maintain_batch | default(1) }}"
  any_errors_fatal: true
  module_defaults:
    gridwarden.sge.sge_drain:
      reason: "{{ gridwarden_maintain_reason | default('maintenance') }}"
      sge_root: "{{ gridwarden_sge_root | default(omit, true) }}"
      sge_cell: "{{ gridwarden_sge_cell | default(omit, true) }}"
      state_dir: "{{ gridwarden_state_dir | default(omit, true) }}"
      command_timeout: "{{ gridwarden_command_timeout | default(omit, true) }}"
  vars:
    __gridwarden_batch: "{{ ansible_play_batch | map('extract', hostvars) | map(attribute='__gridwarden_name') }}"
    # A playbook of a collection would look for a relative path among its own files.
    __gridwarden_tasks: "{{ [lookup('ansible.builtin.env', 'PWD'), gridwarden_maintain_tasks] | path_join }}"
  tasks:
    - name: Check the variables before any host is closed
      ansible.builtin.assert:
        that: gridwarden_qmaster is defined and gridwarden_maintain_tasks is defined and __gridwarden_tasks is file
        fail_msg: Set gridwarden_qmaster to the qmaster's host, and gridwarden_maintain_tasks to a file of tasks.
        quiet: true

    - name: Find each host's name in Grid Engine
      ansible.builtin.set_fact:
        __gridwarden_name: "{{ gridwarden_node_name | default(inventory_hostname) }}"

    - name: Close the hosts, and wait for their jobs to end
      gridwarden.sge.sge_drain:
        hosts: "{{ __gridwarden_batch }}"
        wait: "{{ gridwarden_maintain_wait | default('24h') }}"
        requeue: "{{ gridwarden_maintain_requeue | default(false) }}"
      delegate_to: "{{ gridwarden_qmaster }}"
      run_once: true  # noqa: run-once[task]
      register: __gridwarden_drain
      # A wait of 0 does not fail by itself.
      failed_when: >-
        __gridwarden_drain is failed
        or (not ansible_check_mode and __gridwarden_drain.jobs.values() | select | list | length > 0)

    - name: Run the site's own tasks
      ansible.builtin.include_tasks: "{{ __gridwarden_tasks }}"

    - name: Open the hosts once their execds report
      gridwarden.sge.sge_drain:
        hosts: "{{ __gridwarden_batch }}"
        state: returned
        wait: "{{ gridwarden_maintain_return_wait | default('10m') }}"
        clear_errors: "{{ gridwarden_maintain_clear_errors | default(false) }}"
      delegate_to: "{{ gridwarden_qmaster }}"
      run_once: true  # noqa: run-once[task]
