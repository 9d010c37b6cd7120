---
- name: Stop the units
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: stopped
    enabled: false
  loop: "{{ __service_host.units | map(attribute='name') | list }}"

- name: Withdraw the host from the cell
  gridwarden.sge._enrollment:
    state: absent
    keep_folder: "{{ _service_keep_state_dir | default(false) }}"
    # A release from before this run was a person's decision. Ours must not idle a master that stays.
    stay_released: "{{ __service_host.released }}"
  module_defaults:
    gridwarden.sge._enrollment: "{{ __service_host.module_options | default({}) }}"
  when: __service_host.module_options is defined # a node belongs to no cell

- name: Remove the config and the units
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __service_host.files }}"

- name: Have systemd forget the units
  ansible.builtin.shell: systemctl reset-failed {{ __service_host.units | map(attribute='name') | join(' ') }}; systemctl daemon-reload
  changed_when: true
  when: __service_host.units is truthy

- name: Look at what is left
  gridwarden.sge._deployment_info:
  module_defaults:
    gridwarden.sge._deployment_info: "{{ __service_place }}"
  register: _service_after

- name: Remove what no other deployment shares
  ansible.builtin.import_tasks: tidy.yml
