---
# A host that fails here must stay in the play: the failure would end it before the others could go back.
- name: Write the config and have it loaded
  ansible.builtin.import_role:
    name: gridwarden.sge._service
    tasks_from: reconfigure
  vars:
    _service_place: "{{ __gridwarden_place }}"
  ignore_unreachable: true
  ignore_errors: true # noqa: ignore-errors

- name: Note what went wrong
  ansible.builtin.set_fact:
    __gridwarden_problem: "{{ '' if ansible_check_mode or __gridwarden_took else inventory_hostname ~ ': ' ~ __gridwarden_reason }}"
  vars:
    __gridwarden_took: >-
      {{ _service_after.deployment.settled | default(false) and _service_after.deployment.config == _service_config }}
    __gridwarden_reason: >-
      {{ _service_config_file.msg | default('') or _service_after.msg | default('')
         or _service_after.deployment.status.problems | join(' ') or 'The controller did not take up the policy.' }}
