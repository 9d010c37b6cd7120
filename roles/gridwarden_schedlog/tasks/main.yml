---
- name: Remove the rotation
  ansible.builtin.include_tasks: no_rotation.yml
  when: not __gridwarden_schedlog_rotates | bool

# It is the same program as the controller, with a config that has no policy and a state folder of its own.
- name: Make the service {{ gridwarden_schedlog_state }}
  ansible.builtin.include_role:
    name: gridwarden.sge.gridwarden
    tasks_from: "{{ 'deploy' if gridwarden_schedlog_state == 'present' else 'absent' }}"
  vars:
    __gridwarden_place: "{{ __gridwarden_schedlog_place }}"
    __gridwarden_wanted:
      description: Publish Grid Engine's last scheduling interval
      mode: "{{ gridwarden_schedlog_mode }}"
      interval: "{{ gridwarden_schedlog_timer_interval }}"
      submit_host: false
      monitor: "{{ gridwarden_schedlog_monitor }}"
      programs: "{{ ['logrotate'] if __gridwarden_schedlog_rotates | bool else [] }}"
      health_timeout: "{{ gridwarden_schedlog_health_timeout }}"
      keep_state_dir: false
    __gridwarden_settings:
      schedlog: {}
    __gridwarden_policy: {}

- name: Rotate the log
  ansible.builtin.include_tasks: rotation.yml
  when: __gridwarden_schedlog_rotates | bool

- name: Say when there is nothing to publish
  ansible.builtin.debug:
    msg: The scheduler writes no log yet. It needs MONITOR=1, which gridwarden_schedlog_monitor turns on.
  when:
    - gridwarden_schedlog_state == 'present'
    - not (gridwarden_schedlog_monitor | bool or __gridwarden_schedlog_host.has_schedule)
