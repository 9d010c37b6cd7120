major_changes:
  - >-
    By default, preemption now suspends ``-notify`` guests that started under ``NOTIFY_SUSP=none`` or a notify time of
    0, guests on several hosts that all have the node agent, and guests with an ``h_rt`` for as long as the JSV added.
minor_changes:
  - >-
    Preflight gives the share of the guests' running slots that could be suspended (``suspendable``), and has the new
    findings ``process_groups`` and ``queue_limit``.
  - >-
    A controller that is told to stop first resumes the guests that have a wall-clock limit.
  - >-
    Messages, ``top`` and the report say "suspended", as qstat does, in place of "frozen". Option names, JSON values
    and stored files are unchanged. A suspension's reason names the owner's job, user and queue.
bugfixes:
  - >-
    A guest that was resumed while its execd was down stayed stopped. The resume is now repeated when execd is back.
  - >-
    A task that runs on in state ``s`` counts as load. Another guest is taken, or else its host is reported as
    unrelieved, also in ``top``, ``explain``, the journal and the new metric ``gridwarden_running_on_tasks``.
  - >-
    ``qalter``, or a lower limit on its queue, no longer gets a suspended guest resumed and spared. A guest that is
    resumed again and again counts as overload, and raises an alarm that names its user.
  - >-
    The time that owners shared a host is counted from the resume that overloaded it, and a release no longer loses it.
