---
- name: Save the cell as a variable, and apply that
  hosts: all
  gather_facts: false
  tasks:
    - name: Read the cell
      gridwarden.sge.sge_config_info:
      register: cell
    - name: Save it
      ansible.builtin.copy:
        content: "{{ {'cell_config': cell.config} | to_nice_yaml(indent=2) }}"
        dest: "{{ saved }}"
        mode: "0644"
    - name: Load it
      ansible.builtin.include_vars: "{{ saved }}"
    - name: Apply it
      gridwarden.sge.sge_config:
        config: "{{ cell_config }}"
        state: replaced
      register: applied
      failed_when: applied is changed or applied.actions != []
