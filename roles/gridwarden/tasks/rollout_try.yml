---
# A host that fails here must stay in the play: the failure would end it before the others could go back.
- name: Write the config and have it loaded
  ignore_unreachable: true
  ignore_errors: true # noqa: ignore-errors
  block:
    - name: Write the config
      ansible.builtin.import_tasks: configure.yml

    - name: Have it loaded
      ansible.builtin.import_tasks: load.yml

- name: Note what went wrong
  ansible.builtin.set_fact:
    __gridwarden_problem: >-
      {{ '' if ansible_check_mode or (__gridwarden_after.deployment.settled | default(false)
                                      and __gridwarden_after.deployment.config == __gridwarden_text)
         else inventory_hostname ~ ': ' ~ __gridwarden_reason }}
  vars:
    __gridwarden_reason: >-
      {{ __gridwarden_config_file.msg | default('') or __gridwarden_after.msg | default('')
         or __gridwarden_after.deployment.status.problems | join(' ') or 'The controller did not take up the policy.' }}
