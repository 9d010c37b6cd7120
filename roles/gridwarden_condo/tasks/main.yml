---
- name: Check that the inventory names the qmaster
  ansible.builtin.assert:
    that: gridwarden_condo_masters is truthy
    fail_msg: Put the qmaster's host in the inventory group qmasters, or set gridwarden_condo_masters.
    quiet: true
  run_once: true # noqa: run-once[task]

- name: Check the owners against the cell, before any host is changed
  gridwarden.sge._condo_plan:
    owners: "{{ gridwarden_owners }}"
    condo:
      hosts: "{{ __gridwarden_condo_hosts }}"
      guest_queue: "{{ gridwarden_condo_guest_queue }}"
      guests_rerun: "{{ gridwarden_condo_guests_rerun }}"
      replaces: "{{ gridwarden_condo_replaces }}"
      parallel_environments: "{{ gridwarden_condo_parallel_environments }}"
  module_defaults:
    gridwarden.sge._condo_plan: "{{ __gridwarden_condo_place }}"
  register: __gridwarden_condo_plan
  any_errors_fatal: true
  when: __gridwarden_condo_is_master | bool

- name: Deploy the node agent
  ansible.builtin.include_role:
    name: gridwarden.sge.gridwarden_node
  when: inventory_hostname in gridwarden_condo_hosts

- name: Make the queues, and the settings that let owners start
  gridwarden.sge.sge_config:
    config: "{{ __gridwarden_condo_plan.config }}"
  module_defaults:
    gridwarden.sge.sge_config: "{{ __gridwarden_condo_place }}"
  register: __gridwarden_condo_config
  when: __gridwarden_condo_is_master | bool

# That role takes its policy from gridwarden_owners.
- name: Prepare the cell, and deploy the controller
  ansible.builtin.include_role:
    name: gridwarden.sge.gridwarden
  vars:
    _gridwarden_cured: "{{ __gridwarden_condo_cures if __gridwarden_condo_config is changed else [] }}"
  when: __gridwarden_condo_is_master | bool
