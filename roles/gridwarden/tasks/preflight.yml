---
- name: Run preflight
  gridwarden.sge.sge_preflight_info:
    sge_root: "{{ __gridwarden_values.sge_root }}"
    sge_cell: "{{ __gridwarden_values.sge_cell }}"
    state_dir: "{{ __gridwarden_values.state_dir }}"
    command_timeout: "{{ __gridwarden_host.command_timeout }}"
    user: "{{ __gridwarden_user }}"
    preempt: "{{ __gridwarden_values.preempt | default(omit) }}"
    dispatch: "{{ __gridwarden_values.dispatch | default(omit) }}"
  vars:
    __gridwarden_values: "{{ __gridwarden_text | from_yaml }}"
  register: __gridwarden_preflight

- name: Report what the role does not mend
  vars:
    __gridwarden_findings: >-
      {{ __gridwarden_preflight.findings
         | rejectattr('id', 'in', ['rights'] + (['submit_host'] if gridwarden_submit_host | bool else []))
         | rejectattr('id', 'in', gridwarden_ignored_findings) | list }}
    # A site tries shadow mode while its old scheme, such as subordination, is still in place.
    __gridwarden_errors: >-
      {{ __gridwarden_findings | selectattr('severity', 'eq', 'error')
         | rejectattr('id', 'in', ['subordination'] if gridwarden_shadow | bool else []) | list }}
  block:
    - name: Show the findings
      ansible.builtin.debug:
        msg: "{{ __gridwarden_findings }}"
      when: __gridwarden_findings | length > 0

    - name: Stop where the policy cannot work
      ansible.builtin.fail:
        msg: "{% for error in __gridwarden_errors %}{{ error.message }} {{ error.remedy }} ({{ error.id }}) {% endfor %}"
      when: __gridwarden_errors | length > 0
