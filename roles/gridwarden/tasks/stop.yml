---
- name: Stop the timer
  ansible.builtin.systemd_service:
    name: "{{ __gridwarden_host.unit }}.timer"
    state: stopped
    enabled: false
  when: __gridwarden_host.has_timer

- name: Stop the service
  ansible.builtin.systemd_service:
    name: "{{ __gridwarden_host.unit }}.service"
    state: stopped
    enabled: "{{ false if __gridwarden_host.deployed.mode == 'service' else omit }}"
  when: __gridwarden_host.deployed is truthy

- name: Remove the timer
  ansible.builtin.file:
    path: "{{ __gridwarden_host.paths.timer }}"
    state: absent
