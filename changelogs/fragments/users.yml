minor_changes:
  - >-
    ``gridwarden explain`` and ``top`` work for ordinary users on a login node. Each pass of preemption publishes what
    they need in ``common/gridwarden-public``, which the role makes and removes.
  - >-
    ``gridwarden explain`` says how a finished job ended, and whether a suspension or a requeue had a part in that.
    It names queue errors and drains that keep a job waiting, and gives amounts such as 2 GiB.
  - >-
    ``gridwarden top`` shows the memory and consumables in use, wholly free hosts, queue errors and blocked owners.
bugfixes:
  - >-
    ``gridwarden top`` no longer counts the slots of a host as free when its queues are in error.
