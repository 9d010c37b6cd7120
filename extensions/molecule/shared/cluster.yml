---
# The fleet `cluster` of tests/lab/hosts_fleet.py: one cell with real execution hosts.
all:
  vars:
    lab_fleet: cluster
    ansible_user: root
    ansible_pipelining: true
    ansible_ssh_args: -F {{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab/ssh_config
  children:
    qmasters:
      hosts:
        head:
    execution_hosts:
      hosts:
        node1:
        node2:
    login_nodes:
      hosts:
        login1:
