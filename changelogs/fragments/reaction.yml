minor_changes:
  - >-
    The controller answers an owner's dispatch from the schedule log, ``qstat -j`` and ``qhost``, without listing the
    cell, so the time to a suspension no longer grows with the number of jobs.
  - The controller runs dispatch beside preemption, so an owner never waits for it.
  - While guests are suspended, the controller asks ``qhost`` about their hosts, and resumes them sooner.
  - >-
    ``gridwarden explain`` reads only the hosts of the job that it explains.
bugfixes:
  - A guest that replaced a spared guest of its size could run beside an owner for up to a minute.
  - One job with a ``-hold_jid`` or ``-ac`` value of over 10 MB made every pass fail, or had other guests spared.
  - Where ``num_proc`` is a consumable, a host's default capacity shrank as jobs used it.
