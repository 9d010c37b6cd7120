---
# Added to the example inventory: how to reach the lab, and a second cell on south1, whose admin user is root.
all:
  vars:
    ansible_user: root
    ansible_ssh_args: -F {{ lookup('ansible.builtin.env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/lab/ssh_config
  hosts:
    annex1:
      ansible_host: south1
      gridwarden_sge_root: /opt/sge
      gridwarden_sge_cell: annex
      gridwarden_mode: timer
      gridwarden_timer_interval: 2
      gridwarden_schedlog_mode: timer
      gridwarden_schedlog_timer_interval: 2
