---
# The fleet `bare` of tests/lab/hosts_fleet.py. tests/lab/eight_guests.py knows who owns which host.
all:
  vars:
    lab_fleet: bare
    ansible_user: root
    ansible_pipelining: true
    ansible_ssh_args: -F {{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab/ssh_config
    gridwarden_owners:
      astro: {hosts: [node1], users: [owner1], slots: 2}
      bio: {hosts: [node2], groups: [owner2], slots: 1}
      chem: {hosts: [node3], users: [owner3], slots: 1}
      earth: {hosts: [node4, node9], users: [owner4], slots: 1}
      econ: {hosts: [node5], users: [owner5], slots: 1}
      law: {hosts: [node6], users: [owner6], slots: 1}
      maths: {hosts: [node7], users: [owner7], slots: 1}
      physics: {hosts: [node8], users: [owner8], slots: 1}
    gridwarden_preempt: {requeue_for_pending_owners: true}
    gridwarden_condo_guests_rerun: true
  children:
    qmasters:
      hosts:
        head:
    execution_hosts:
      hosts:
        node[1:9]:
