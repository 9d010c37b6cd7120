---
- name: Create the account
  ansible.builtin.user:
    name: "{{ __gridwarden_host.account.name }}"
    comment: "{{ __gridwarden_host.account.comment }}"
    # Fixed, because a cell's masters share the state folder.
    uid: "{{ gridwarden_uid }}"
    system: true
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  # Two cells on one host are deployed at the same time.
  throttle: 1
  when: not __gridwarden_host.account.exists

- name: Create the folders
  ansible.builtin.file:
    path: "{{ item }}"
    state: directory
    mode: "0755"
  loop:
    - "{{ __gridwarden_host.paths.archives }}"
    - "{{ __gridwarden_host.paths.config | dirname }}"
  when: not __gridwarden_host.settled # a service that works has both

- name: Install the archive
  gridwarden.sge.archive:
    folder: "{{ __gridwarden_host.paths.archives }}"
  register: __gridwarden_archive

- name: Install the command
  ansible.builtin.template:
    src: command.j2
    dest: "{{ __gridwarden_host.paths.command }}"
    mode: "0755"
