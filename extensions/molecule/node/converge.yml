---
- name: Install the agent on the execution hosts, and the command on the login node
  hosts: execution_hosts:login_nodes
  gather_facts: false
  roles:
    - role: gridwarden.sge.gridwarden_node
      gridwarden_node_agent: "{{ 'execution_hosts' in group_names }}"

- name: Deploy the controller, and prepare the cell
  hosts: qmasters
  gather_facts: false
  roles:
    - role: gridwarden.sge.gridwarden
      gridwarden_priority_queues: [owner.q]
      gridwarden_preempt:
        slots_per_host: 4
      gridwarden_prepare_cell: true
