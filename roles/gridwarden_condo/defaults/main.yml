---
# meta/argument_specs.yml says what each variable means.
gridwarden_owners: null # noqa: var-naming[no-role-prefix] (the controller role reads it too)
gridwarden_condo_masters: "{{ groups.qmasters | default([]) }}"
gridwarden_condo_hosts: "{{ groups.execution_hosts | default([]) }}"
gridwarden_condo_guest_queue: guest.q
gridwarden_condo_guests_rerun: null
gridwarden_condo_replaces: [all.q]
gridwarden_condo_parallel_environments: [smp, mpi]
