---
- name: Look at the host
  ansible.builtin.import_tasks: inspect.yml

# If this fails, the controller stays in place.
- name: Release every job
  ansible.builtin.import_tasks: release.yml
  when: __gridwarden_host.deployed is truthy and __gridwarden_place.service == 'controller'

- name: Stop the units
  ansible.builtin.import_tasks: stop.yml

- name: Withdraw the host from the cell
  gridwarden.sge.sge_enrollment:
    state: absent
    sge_root: "{{ __gridwarden_host.sge_root }}"
    sge_cell: "{{ __gridwarden_host.sge_cell }}"
    state_dir: "{{ __gridwarden_state_dir }}"
    command_timeout: "{{ __gridwarden_host.command_timeout }}"
    keep_folder: "{{ __gridwarden_wanted.keep_state_dir }}"
    # A release from before this run was a person's decision. Ours must not idle a master that stays.
    stay_released: "{{ __gridwarden_host.released }}"

- name: Remove the config and the service
  ansible.builtin.file:
    path: "{{ __gridwarden_host.paths[item] }}"
    state: absent
  loop: [config, service]

- name: Have systemd forget the service
  ansible.builtin.shell: systemctl reset-failed {{ __gridwarden_host.unit }}.service; systemctl daemon-reload
  changed_when: true
  when: __gridwarden_host.deployed is truthy

- name: Look at what is left
  gridwarden.sge.sge_deployment_info:
  module_defaults:
    gridwarden.sge.sge_deployment_info: "{{ __gridwarden_where }}"
  register: __gridwarden_after

- name: Remove what no other deployment shares
  ansible.builtin.import_tasks: tidy.yml
