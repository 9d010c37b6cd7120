---
- name: Release the cell
  when: __gridwarden_host.acting
  module_defaults:
    group/gridwarden.sge.sge: "{{ __gridwarden_host.module_options }}"
  block:
    - name: Resume every guest
      gridwarden.sge.sge_preempt:
        state: released
  always:
    - name: Undo the dispatch policy
      gridwarden.sge.sge_dispatch:
        state: released
      when: __gridwarden_host.dispatches
