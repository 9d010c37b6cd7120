---
- name: Check that the qmaster knows of each agent
  hosts: qmasters
  gather_facts: false
  tasks:
    - name: Wait for the load reports
      ansible.builtin.command: qconf -se {{ item }}
      loop: "{{ groups.execution_hosts }}"
      register: shown
      changed_when: false
      until: "'gridwarden_agent=1' in shown.stdout"
      retries: 60
      delay: 2
