---
- name: Release the cell
  when: __gridwarden_host.acting
  module_defaults:
    group/gridwarden.sge.sge:
      sge_root: "{{ __gridwarden_host.sge_root }}"
      sge_cell: "{{ __gridwarden_host.sge_cell }}"
      state_dir: "{{ __gridwarden_state_dir }}"
      command_timeout: "{{ __gridwarden_host.command_timeout }}"
  block:
    - name: Resume every guest
      gridwarden.sge.sge_preempt:
        state: released
  always:
    - name: Undo the dispatch policy
      gridwarden.sge.sge_dispatch:
        state: released
      when: __gridwarden_host.has_dispatch_ledger or (__gridwarden_host.config or '') is search('^dispatch:', multiline=true)
