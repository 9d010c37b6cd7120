---
- name: Run preflight, and plan a pass under the new policy
  ansible.builtin.import_role:
    name: gridwarden.sge._service
    tasks_from: survey
  vars:
    _service_place: "{{ __gridwarden_place }}"
    _service_wanted: "{{ __gridwarden_wanted }}"
    _service_rollout_to: "{{ __gridwarden_host }}"

- name: Judge that pass
  when: __gridwarden_host.acting
  vars:
    __gridwarden_verdict: >-
      {{ __gridwarden_host | gridwarden.sge._rollout_verdict(
           gridwarden_rollout_max_suspended_slots | default(none), gridwarden_rollout_max_resumed_slots | default(none)) }}
  block:
    - name: Show what the new policy would do
      ansible.builtin.debug:
        msg: "{{ __gridwarden_verdict.lines }}"

    - name: Stop if that exceeds a limit or would fail
      ansible.builtin.fail:
        msg: "{{ __gridwarden_verdict.objections | join(' ') }} This batch is unchanged."
      when: __gridwarden_verdict.objections is truthy

- name: Grant what the new policy needs
  ansible.builtin.import_role:
    name: gridwarden.sge._service
    tasks_from: enroll
  vars:
    _service_enrollment: "{{ _service_found.plan.enrollment }}"

- name: Try the new policy
  ansible.builtin.import_tasks: rollout_try.yml
  vars:
    _service_config: "{{ _service_found.plan.config }}"

- name: Find the cells that have a master with no healthy pass
  ansible.builtin.set_fact:
    __gridwarden_failed: >-
      {{ ansible_play_batch | map('extract', hostvars) | selectattr('__gridwarden_member.cell', 'eq', __gridwarden_member.cell)
         | map(attribute='__gridwarden_problem') | select | list }}

- name: Put the old policy back on those cells
  ansible.builtin.include_tasks: rollout_try.yml
  vars:
    _service_config: "{{ _service_found.plan.previous.config }}"
  when: __gridwarden_failed is truthy

- name: Take back the rights that the policy in effect does not need
  ansible.builtin.import_role:
    name: gridwarden.sge._service
    tasks_from: enroll
  vars:
    _service_enrollment: "{{ (_service_found.plan.previous if __gridwarden_failed else _service_found.plan).enrollment }}"
    _service_take_back: true
  when: __gridwarden_problem is falsy

- name: Go no further after a failure
  ansible.builtin.fail:
    msg: >-
      The new policy had no healthy pass. {{ __gridwarden_failed | join(' ') }} The old policy is back
      {{- ', but is not healthy either. ' ~ __gridwarden_problem if __gridwarden_problem else ', and healthy.' }}
  when: __gridwarden_failed is truthy
