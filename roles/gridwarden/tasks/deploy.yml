---
- name: Look at the host
  ansible.builtin.import_tasks: inspect.yml

- name: Check the settings, before anything is changed
  ansible.builtin.set_fact:
    __gridwarden_text: "{{ __gridwarden_config }}"

- name: Check that the service can work with them
  ansible.builtin.fail:
    msg: "{{ __gridwarden_obstacles | join(' ') }}"
  vars:
    __gridwarden_obstacles: >-
      {{ [__gridwarden_host.state_dir_obstacle,
          __gridwarden_wanted.interval | int < 1 and 'The interval of the timer must be at least 1 second.',
          'schedlog' in __gridwarden_text | from_yaml and __gridwarden_host.account.name != __gridwarden_host.admin_user
          and 'Only the admin user, %s, can publish schedule.last. Unset gridwarden_user.' % __gridwarden_host.admin_user]
         | select | list }}
  when: __gridwarden_obstacles | length > 0

- name: Install the packages that are missing
  ansible.builtin.include_tasks: packages.yml
  vars:
    __gridwarden_missing: "{{ __gridwarden_host.missing | intersect(['lxml', 'yaml'] + __gridwarden_wanted.programs) }}"
  when: __gridwarden_missing | length > 0 or ('rich' in __gridwarden_host.missing and not __gridwarden_host.deployed)

- name: Check that the policy can work on this cell
  ansible.builtin.import_tasks: preflight.yml
  vars:
    __gridwarden_user: "{{ __gridwarden_host.account.name }}"
  when:
    - __gridwarden_place.service == 'controller'
    - not (ansible_check_mode and 'lxml' in __gridwarden_host.missing)

- name: Install the code and the account
  ansible.builtin.import_tasks: install.yml

- name: Give the service its state folder and its rights
  ansible.builtin.import_tasks: enroll.yml
  vars:
    __gridwarden_user: "{{ __gridwarden_host.account.name }}"

- name: Write the config
  ansible.builtin.import_tasks: configure.yml
  vars:
    __gridwarden_code:
      python: "{{ __gridwarden_host.python.executable }}"
      archive: "{{ __gridwarden_archive.path }}"

- name: Install the units
  ansible.builtin.import_tasks: units.yml

- name: Say when the cell is released
  ansible.builtin.debug:
    msg: "Someone has released {{ __gridwarden_host.released | join(' and ') }}. To end that, run: gridwarden enforce"
  when: __gridwarden_host.released | length > 0

- name: Put the config into effect
  when: __gridwarden_service_file is changed or __gridwarden_config_file is changed or not __gridwarden_host.settled
    or __gridwarden_host.outdated or __gridwarden_enrolled.surplus | length > 0
  block:
    - name: Have it loaded
      ansible.builtin.include_tasks: load.yml
      vars:
        __gridwarden_mode: "{{ __gridwarden_wanted.mode }}"
        __gridwarden_restart: "{{ __gridwarden_service_file is changed or __gridwarden_host.outdated }}"

    - name: Stop if it is not healthy
      ansible.builtin.fail:
        msg: >-
          {{ __gridwarden_host.unit }} made no healthy pass. {{ __gridwarden_after.deployment.status.problems | join(' ') }}
          See: journalctl -u {{ __gridwarden_host.unit }}
      when: not ansible_check_mode and not __gridwarden_after.deployment.settled

    # Not before: the controller needs its old rights to undo what its old policy did.
    - name: Take back the rights that are no longer needed
      ansible.builtin.include_tasks: enroll.yml
      vars:
        __gridwarden_user: "{{ __gridwarden_host.account.name }}"
        __gridwarden_take_back: true
      when: __gridwarden_enrolled.surplus | length > 0

    - name: Remove what an earlier deployment needed
      ansible.builtin.include_tasks: tidy.yml
      when: not ansible_check_mode
