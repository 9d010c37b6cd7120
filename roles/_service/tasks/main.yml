---
- name: Survey
  ansible.builtin.import_tasks: survey.yml

- name: Install the packages that are missing
  ansible.builtin.include_tasks: packages.yml
  when: __service_plan.packages is truthy

- name: Install and start what differs
  ansible.builtin.include_tasks: "{{ __service_phase }}.yml"
  loop: "{{ ['install', 'start'] if __service_plan.due else [] }}"
  loop_control:
    loop_var: __service_phase
