---
- name: Check that the policy can work on this cell
  ansible.builtin.import_tasks: preflight.yml
  vars:
    __gridwarden_user: "{{ __gridwarden_host.deployed.user }}"

- name: Plan a pass under the new policy
  gridwarden.sge.sge_deployment_info:
    # In shadow mode the controller undoes what it did, and does nothing more.
    preview: >-
      {{ __gridwarden_text | from_yaml | combine({'preempt': none, 'dispatch': none} if gridwarden_shadow | bool else {})
         | gridwarden.sge.controller_config }}
  module_defaults:
    gridwarden.sge.sge_deployment_info: "{{ __gridwarden_where }}"
  register: __gridwarden_preview

- name: Judge the plan
  when: __gridwarden_preview.deployment.acting
  vars:
    __gridwarden_plan: "{{ __gridwarden_preview.deployment.plan }}"
  block:
    - name: Show what the new policy would do
      ansible.builtin.debug:
        msg: "{{ [__gridwarden_summary] + __gridwarden_plan.actions }}"
      vars:
        __gridwarden_summary: >-
          Would suspend or requeue {{ __gridwarden_plan.stopped_slots }} slots, and resume
          {{ __gridwarden_plan.resumed_slots }}.{{ ' The cell is released, and stays so.' * __gridwarden_member.released }}

    - name: Stop if that exceeds a limit
      ansible.builtin.fail:
        msg: >-
          The new policy would {{ item.verb }} {{ item.slots }} slots, and {{ item.variable }} is {{ __gridwarden_limit }}.
          This batch is unchanged.
      vars:
        __gridwarden_limit: "{{ lookup('ansible.builtin.vars', item.variable, default='') }}"
      loop:
        - { verb: suspend, slots: "{{ __gridwarden_plan.stopped_slots }}", variable: gridwarden_rollout_max_suspended_slots }
        - { verb: resume, slots: "{{ __gridwarden_plan.resumed_slots }}", variable: gridwarden_rollout_max_resumed_slots }
      loop_control:
        label: "{{ item.verb }}"
      # A limit that is no number counts as -1, and so stops the rollout.
      when: __gridwarden_limit not in ['', none] and item.slots | int > __gridwarden_limit | int(-1)

    - name: Stop if the pass would fail
      ansible.builtin.fail:
        msg: "{{ __gridwarden_plan.errors | join(' ') }} This batch is unchanged."
      when: __gridwarden_plan.errors | length > 0

- name: Apply the new policy
  vars:
    __gridwarden_user: "{{ __gridwarden_host.deployed.user }}"
    __gridwarden_code: "{{ __gridwarden_host.deployed }}"
    __gridwarden_mode: "{{ __gridwarden_host.deployed.mode }}"
    __gridwarden_restart: false
  block:
    - name: Grant what it needs
      ansible.builtin.import_tasks: enroll.yml

    - name: Try it
      ansible.builtin.import_tasks: rollout_try.yml

    - name: Find the cells that have a master with no healthy pass
      ansible.builtin.set_fact:
        __gridwarden_failed: "{{ __gridwarden_peers | select | list }}"
      vars:
        __gridwarden_peers: >-
          {{ ansible_play_batch | map('extract', hostvars) | selectattr('__gridwarden_member.cell', 'eq', __gridwarden_member.cell)
             | map(attribute='__gridwarden_problem') | list }}

    - name: Put the old policy back on those cells
      when: __gridwarden_failed | length > 0
      block:
        - name: Choose the old config
          ansible.builtin.set_fact:
            __gridwarden_text: "{{ __gridwarden_host.config }}"

        - name: Go back to it
          ansible.builtin.include_tasks: rollout_try.yml

    - name: Take back the rights that are no longer needed
      ansible.builtin.import_tasks: enroll.yml
      vars:
        __gridwarden_take_back: true
      when: __gridwarden_problem is falsy

- name: Go no further after a failure
  ansible.builtin.fail:
    msg: >-
      The new policy had no healthy pass. {{ __gridwarden_failed | join(' ') }} The old policy is back
      {{- ', but is not healthy either. ' ~ __gridwarden_problem if __gridwarden_problem else ', and healthy.' }}
  when: __gridwarden_failed | length > 0
