---
- name: Write one page on the whole fleet
  hosts: "{{ gridwarden_hosts | default('qmasters' if 'qmasters' in groups else 'all') }}"
  gather_facts: false
  vars_files:
    - ../roles/gridwarden/vars/main/layers.yml
  vars:
    __gridwarden_dest: "{{ gridwarden_report_dest | default('gridwarden-report.html') | expanduser | realpath }}"
  tasks:
    # A host that fails or is down is named on the page, and does not keep the other cells from it.
    - name: Read each cell
      gridwarden.sge.sge_report_info:
        sge_root: "{{ gridwarden_sge_root | default(omit) }}"
        sge_cell: "{{ gridwarden_sge_cell | default(omit) }}"
        state_dir: "{{ gridwarden_state_dir | default(omit) }}"
        src: "{{ gridwarden_src | default(omit) }}"
        command_timeout: "{{ gridwarden_command_timeout | default(omit) }}"
        schedule: "{{ gridwarden_report_schedule | default(omit) }}"
        days: "{{ gridwarden_report_days | default(omit) }}"
        month: "{{ gridwarden_report_month | default(omit) }}"
        time_zone: "{{ gridwarden_report_time_zone | default(omit) }}"
        accounting: "{{ gridwarden_report_accounting | default(omit) }}"
        group: "{{ gridwarden_report_group | default(omit) }}"
        anonymize: "{{ gridwarden_anonymize | default(false) }}"
        preempt: "{{ __gridwarden_preempt or omit }}"
      register: __gridwarden_cell
      ignore_errors: true
      ignore_unreachable: true

    - name: Write the page # noqa: run-once[task]
      ansible.builtin.copy:
        content: >-
          {{ dict(ansible_play_hosts_all | zip(ansible_play_hosts_all | map('extract', hostvars, '__gridwarden_cell')))
             | gridwarden.sge.report_page(title=gridwarden_report_title | default('Grid Engine report')) }}
        dest: "{{ __gridwarden_dest }}"
        mode: "0640"
      vars:
        ansible_become: false
      diff: false
      delegate_to: localhost
      run_once: true

    - name: Say where it is # noqa: run-once[task]
      ansible.builtin.debug:
        msg: "{{ 'Without check mode, the report goes to' if ansible_check_mode else 'The report is' }} {{ __gridwarden_dest }}"
      run_once: true
