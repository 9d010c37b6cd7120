---
- name: Have systemd read the units
  ansible.builtin.systemd_service:
    daemon_reload: true
  when: __service_plan.reload_systemd and not ansible_check_mode

- name: Enable the units
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    enabled: true
    state: "{{ 'started' if item.endswith('.timer') else omit }}"
  loop: "{{ __service_plan.enable }}"
  # In check mode a new unit has not been written, so systemd does not know it.
  when: not (ansible_check_mode and __service_plan.write is truthy)

- name: Put the change into effect
  when: __service_plan.load and not ansible_check_mode
  block:
    - name: Have it loaded
      ansible.builtin.import_tasks: load.yml

    - name: Stop if it is not healthy
      ansible.builtin.fail:
        msg: >-
          {{ __service_host.unit }} made no healthy pass. {{ _service_after.deployment.status.problems | join(' ') }}
          See: journalctl -u {{ __service_host.unit }}
      when: not _service_after.deployment.settled

    - name: Remove what an earlier deployment needed
      ansible.builtin.import_tasks: tidy.yml

# Not before: the controller needs its old rights to undo what its old policy did.
- name: Take back the rights that are no longer needed
  ansible.builtin.import_tasks: enroll.yml
  vars:
    _service_enrollment: "{{ __service_plan.enrollment }}"
    _service_take_back: true
  when: __service_plan.take_back | default(false)
