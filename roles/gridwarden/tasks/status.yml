---
- name: Look at the host, and go on if that fails
  ansible.builtin.import_tasks: look.yml
  ignore_unreachable: true
  ignore_errors: true # noqa: ignore-errors (the table shows them, and the last task fails)

- name: Work out the config that the inventory calls for
  ansible.builtin.set_fact:
    __gridwarden_text: "{{ __gridwarden_wanted | gridwarden.sge._controller_config(__gridwarden_host) }}"
  ignore_errors: true # noqa: ignore-errors (a wrong policy leaves the drift unknown)
  when: _service_found.deployment is defined and (__gridwarden_preempt is truthy or __gridwarden_dispatch is truthy)

- name: Make the host's row
  ansible.builtin.set_fact:
    __gridwarden_row:
      host: "{{ inventory_hostname }}"
      result: "{{ _service_found }}"
      wanted: "{{ __gridwarden_text | default('') }}"

- name: Show the table
  gridwarden.sge._fleet_table:
    hosts: "{{ ansible_play_batch | map('extract', hostvars, '__gridwarden_row') | list }}"
  run_once: true

- name: Fail where no healthy controller was found
  ansible.builtin.fail:
    msg: See the table above.
  when: not _service_found.deployment.status.healthy | default(false)
