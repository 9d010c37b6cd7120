---
- name: Enroll the host in the cell
  gridwarden.sge.sge_enrollment:
    sge_root: "{{ __gridwarden_values.sge_root }}"
    sge_cell: "{{ __gridwarden_values.sge_cell }}"
    state_dir: "{{ __gridwarden_values.state_dir }}"
    command_timeout: "{{ __gridwarden_host.command_timeout }}"
    user: "{{ __gridwarden_user }}"
    rights: "{{ 'manager' if 'dispatch' in __gridwarden_values else 'operator' if 'preempt' in __gridwarden_values else omit }}"
    submit_host: "{{ __gridwarden_wanted.submit_host }}"
    monitor: "{{ __gridwarden_wanted.monitor }}"
    take_back: "{{ __gridwarden_take_back | default(false) }}"
  vars:
    __gridwarden_values: "{{ __gridwarden_text | from_yaml }}"
  register: __gridwarden_enrolled
