---
- name: Remove the files that no deployment uses
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ _service_after.deployment.unused.files }}"
  # Two cells on one host would remove the same things at the same time.
  throttle: 1

- name: Remove the accounts that no deployment uses
  ansible.builtin.user:
    name: "{{ item }}"
    state: absent
  loop: "{{ _service_after.deployment.unused.accounts }}"
  throttle: 1
