---
breaking_changes:
  - >-
    Release 0.1.0 cannot read the ``ledger.json`` that this release writes, and calls it damaged. Upgrade the qmaster and
    its shadow masters in one deployment. To go back to 0.1.0, first run ``gridwarden release``, stop the controller, and
    remove ``ledger.json`` from the state folder.
  - >-
    The manual's script for releasing by hand has changed. The old one leaves the quota set ``gridwarden_shield``, which
    keeps guests off their hosts. If you keep a copy of that script, replace it with the one in docs/operating.md.
bugfixes:
  - >-
    Under ``requeue_at_h_rt_share``, a guest that had no time left to spare stayed suspended while the state folder's
    disk was full. If its requeue cannot be sent, it is now resumed.
  - A suspension that ended while the state folder's disk was full now counts against the time that its job can spare.
