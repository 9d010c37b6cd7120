---
major_changes:
  - >-
    Owners that guests keep pending are reported by ``status``, ``plan``, ``explain``, the metrics and ``sge_preempt``'s
    ``blocked_owners``, with what they lack, the guests in their way, and what would let them in.
  - >-
    ``requeue_for_pending_owners`` also serves parallel owners on part-full hosts and across hosts, and those that wait
    for a consumable of the cell, exclusive use, a parallel environment's slots or a quota, or that ask for a load value.
minor_changes:
  - Preflight finds ``suspend_thresholds`` on a priority queue, a parallel environment that guests can use up, and a shared quota for each user.
  - Dispatch's reasons take in queue consumables, exclusive use and the site's quotas.
breaking_changes:
  - >-
    The shield, and the room that is kept after a requeue, are now the quota set ``gridwarden_shield`` in place of
    ``qmod -d``. With ``shield``, ``requeue_for_pending_owners`` or ``requeue_multi_host_jobs``, the user who runs
    gridwarden must be a manager. The role grants that when you next run it; otherwise run ``qconf -am USER``.
    The first pass enables the queue instances that the earlier release disabled.
  - >-
    A job that has started tasks through ``qrsh -inherit`` is no longer requeued, because it could hang in state ``Rt``.
    Install the node agent, with which such jobs are suspended.
bugfixes:
  - The shield no longer enables a queue instance that a person has disabled, or puts an advance reservation into error.
  - When Grid Engine refuses to requeue a guest, the next cheapest is taken.
  - >-
    Dispatch no longer holds a job as unsatisfiable for an ``h_rt`` above a queue's ``s_rt``, and ``hold`` asks the
    qmaster first. A job that asks for a load value, which the qmaster cannot judge, is only reported.
  - Dispatch keeps a host for a starving job that asks for exclusive use, and lets a job that asks for ``mem_free`` start under strict FIFO.
