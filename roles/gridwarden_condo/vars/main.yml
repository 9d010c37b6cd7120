---
__gridwarden_condo_is_master: "{{ inventory_hostname in gridwarden_condo_masters }}"
__gridwarden_condo_cell:
  sge_root: "{{ gridwarden_sge_root | default(none) }}"
  sge_cell: "{{ gridwarden_sge_cell | default(none) }}"
  state_dir: "{{ gridwarden_state_dir | default(none) }}"
  command_timeout: "{{ gridwarden_command_timeout | default(none) }}"
# A null would replace the option's default.
__gridwarden_condo_place: "{{ __gridwarden_condo_cell | dict2items | selectattr('value') | items2dict }}"
# The hosts' names in Grid Engine.
__gridwarden_condo_hosts: >-
  {{ (gridwarden_condo_hosts | map('extract', hostvars) | selectattr('gridwarden_node_name', 'defined')
      | map(attribute='gridwarden_node_name') | list)
     + (gridwarden_condo_hosts | map('extract', hostvars) | rejectattr('gridwarden_node_name', 'defined')
        | map(attribute='inventory_hostname') | list) }}
# The findings of preflight that are about to go. No host has reported a new agent yet, and check mode changes nothing.
__gridwarden_condo_cures: >-
  {{ ['tight_integration']
     + (['unknown_name', 'host_slots', 'load_thresholds', 'job_load_adjustments'] if ansible_check_mode else []) }}
