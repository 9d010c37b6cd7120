---
- name: Check the settings, run preflight, and compare the host with what is wanted
  gridwarden.sge._deployment_plan:
    place: "{{ __service_place }}"
    wanted: "{{ _service_wanted }}"
    rollout_to: "{{ _service_rollout_to | default(omit) }}"
  register: _service_found

- name: Show what the role does not mend
  ansible.builtin.debug:
    msg: "{{ __service_plan.notices }}"
  when: __service_plan.notices is truthy

- name: Stop where the service cannot work
  ansible.builtin.fail:
    msg: "{{ __service_plan.errors | join(' ') }}"
  when: __service_plan.errors is truthy
