---
- name: Leave the other mode
  ansible.builtin.include_tasks: stop.yml
  when: __gridwarden_host.deployed is truthy and __gridwarden_host.deployed.mode != __gridwarden_wanted.mode

- name: Write the service
  ansible.builtin.template:
    src: service.j2
    dest: "{{ __gridwarden_host.paths.service }}"
    mode: "0644"
  register: __gridwarden_service_file

- name: Write the timer
  ansible.builtin.template:
    src: timer.j2
    dest: "{{ __gridwarden_host.paths.timer }}"
    mode: "0644"
  when: __gridwarden_wanted.mode == 'timer'

- name: Enable the unit
  ansible.builtin.systemd_service:
    name: "{{ __gridwarden_host.unit }}.{{ __gridwarden_wanted.mode }}"
    enabled: true
    state: "{{ 'started' if __gridwarden_wanted.mode == 'timer' else omit }}"
    daemon_reload: true
  # In check mode a new unit has not been written, so systemd does not know it.
  when: not (ansible_check_mode and __gridwarden_service_file is changed)
