---
- name: Create the account
  ansible.builtin.user:
    name: "{{ __service_host.account.name }}"
    comment: "{{ __service_host.account.comment }}"
    # Fixed, because a cell's masters share the state folder.
    uid: "{{ __service_plan.uid or omit }}"
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  # Two cells on one host are deployed at the same time.
  throttle: 1
  when: not __service_host.account.exists

- name: Create the folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop: "{{ __service_plan.folders }}"
  when: not __service_host.settled # a service that works has them

- name: Install the archive
  gridwarden.sge._archive:

- name: Join the cell
  when: __service_plan.config is defined # a node has neither config nor rights
  block:
    - name: Give the service its state folder, its rights and the cell's settings
      ansible.builtin.import_tasks: enroll.yml
      vars:
        _service_enrollment: "{{ __service_plan.enrollment }}"

    - name: Write the config
      ansible.builtin.import_tasks: configure.yml
      vars:
        _service_config: "{{ __service_plan.config }}"

- name: Stop the units that are no longer wanted
  ansible.builtin.systemd_service:
    name: "{{ item }}"
    state: stopped
    enabled: false
  loop: "{{ __service_plan.stop }}"

- name: Remove their files
  ansible.builtin.file:
    path: "{{ item }}"
    state: absent
  loop: "{{ __service_plan.remove }}"

- name: Write the command and the units
  ansible.builtin.copy:
    content: "{{ item.content }}"
    dest: "{{ item.dest }}"
    mode: "{{ item.mode }}"
  loop: "{{ __service_plan.write }}"
  loop_control:
    label: "{{ item.dest }}"
