---
- name: Look at the host
  ansible.builtin.include_role:
    name: gridwarden.sge.gridwarden
    tasks_from: inspect
  vars:
    __gridwarden_place: "{{ __gridwarden_schedlog_place }}"

- name: Remove the rotation that is installed
  when: __gridwarden_schedlog_host.has_rotation
  block:
    - name: Stop the rotation's timer
      ansible.builtin.systemd_service:
        name: "{{ __gridwarden_schedlog_rotation.timer | basename }}"
        state: stopped
        enabled: false

    - name: Remove the rotation's config and units
      ansible.builtin.file:
        path: "{{ __gridwarden_schedlog_rotation[item] }}"
        state: absent
      loop: [config, service, timer]

    - name: Have systemd forget them
      ansible.builtin.systemd_service:
        daemon_reload: true
