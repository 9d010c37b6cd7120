---
- name: Deploy the controller
  hosts: "{{ gridwarden_hosts | default('qmasters' if 'qmasters' in groups else 'all') }}"
  gather_facts: false
  become: true
  tasks:
    # First, so that preflight finds MONITOR=1 if this turns it on.
    - name: Deploy the schedule log's service
      ansible.builtin.include_role:
        name: gridwarden.sge.gridwarden_schedlog
      when: gridwarden_with_schedlog | default(false) | bool

    - name: Deploy the controller
      ansible.builtin.import_role:
        name: gridwarden.sge.gridwarden
