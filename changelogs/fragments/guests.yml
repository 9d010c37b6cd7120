minor_changes:
  - >-
    Messages, ``top`` and the report say "suspended", as qstat does, in place of "frozen". Option names, JSON values
    and stored files are unchanged. A suspension's reason names the owner's job, user and queue.
bugfixes:
  - >-
    The time that owners shared a host is counted from the resume that overloaded it, and a release no longer loses it.
