---
- name: Write the config, if the installed code accepts it
  ansible.builtin.copy:
    content: "{{ _service_config }}"
    dest: "{{ __service_host.paths.config }}"
    mode: "0644"
    validate: "{{ __service_plan.python | quote }} -I {{ __service_plan.archive }} validate %s"
  register: _service_config_file
