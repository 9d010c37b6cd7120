---
# A large cell writes gigabytes a day, so logrotate's own daily run would come too late.
- name: Write the rotation's config and units
  ansible.builtin.template:
    src: rotation.{{ item.key }}.j2
    dest: "{{ item.value }}"
    mode: "0644"
  loop: "{{ __gridwarden_schedlog_rotation | dict2items }}"
  loop_control:
    label: "{{ item.value }}"
  register: __gridwarden_schedlog_files

- name: Start the rotation's timer
  ansible.builtin.systemd_service:
    name: "{{ __gridwarden_schedlog_rotation.timer | basename }}"
    state: started
    enabled: true
    daemon_reload: true
  when: not (ansible_check_mode and __gridwarden_schedlog_files is changed)
