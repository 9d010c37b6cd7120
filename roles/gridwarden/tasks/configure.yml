---
- name: Write the config, if the installed code accepts it
  ansible.builtin.copy:
    content: "{{ __gridwarden_text }}"
    dest: "{{ __gridwarden_host.paths.config }}"
    mode: "0644"
    validate: "{{ __gridwarden_code.python | quote }} -I {{ __gridwarden_code.archive }} validate %s"
  register: __gridwarden_config_file
