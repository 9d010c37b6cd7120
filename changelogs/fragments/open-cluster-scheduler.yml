minor_changes:
  - >-
    Open Cluster Scheduler 9.2 is read correctly: its qstat times, boolean consumables, finished jobs, and host groups
    among the admin and submit hosts.
  - Preflight reports ``DISABLE_AUTOMATIC_SESSIONS``, under which Open Cluster Scheduler's qstat can lag behind qmod.
bugfixes:
  - >-
    On Open Cluster Scheduler, a guest whose queue had been suspended and unsuspended passed for stopped, and ran on
    beside an owner.
  - On Open Cluster Scheduler, ``-masterq`` and ``-scope master`` requests were taken to bind every slot of a job.
  - Preflight says to raise a host's ``slots``, not to remove the limit, which Open Cluster Scheduler 9.1 puts back.
