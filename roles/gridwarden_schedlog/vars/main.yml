---
__gridwarden_schedlog_rotates: >-
  {{ gridwarden_schedlog_state == 'present' and gridwarden_schedlog_rotate_megabytes | int > 0 }}
__gridwarden_schedlog_host: "{{ __gridwarden_found.deployment }}"
__gridwarden_schedlog_rotation: "{{ __gridwarden_schedlog_host.rotation }}"
__gridwarden_schedlog_place:
  service: schedlog
  sge_root: "{{ gridwarden_schedlog_sge_root }}"
  sge_cell: "{{ gridwarden_schedlog_sge_cell }}"
  instance: "{{ gridwarden_schedlog_instance }}"
