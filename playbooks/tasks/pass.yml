---
- name: Suspend and resume guests
  gridwarden.sge.sge_preempt:
  module_defaults:
    # A null or empty text would replace the option's default.
    gridwarden.sge.sge_preempt: "{{ __gridwarden_options | dict2items | rejectattr('value', 'in', [none, '']) | items2dict }}"
  vars:
    __gridwarden_options: "{{ __gridwarden_place | combine(__gridwarden_preempt, __gridwarden_source) }}"
    __gridwarden_place:
      sge_root: "{{ gridwarden_sge_root | default(none) }}"
      sge_cell: "{{ gridwarden_sge_cell | default(none) }}"
      command_timeout: "{{ gridwarden_command_timeout | default(none) }}"
      state_dir: "{{ gridwarden_state_dir | default(none) }}"
  register: gridwarden_result

- name: Name the hosts that stay overloaded
  ansible.builtin.debug:
    var: gridwarden_result.unrelieved
  when: gridwarden_result.unrelieved | length > 0
