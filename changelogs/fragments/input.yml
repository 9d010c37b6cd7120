---
minor_changes:
  - Every duration option, in modules, roles, the config file and on the command line, takes seconds, Grid Engine's
    ``h:m:s``, and forms such as ``10m`` and ``1h30m``.
breaking_changes:
  - A name that YAML has read as a boolean, such as ``no`` in ``exempt_users``, is refused, where it used to match
    nobody. Before ansible-core 2.19 so is a name that it has read as a number. Put quotes around it.
  - A ``prime_start`` or ``prime_end`` that arrives as a number is refused if it may be a time without its colon, since
    ``1400`` was taken as 23:20. Before ansible-core 2.19 that also hits a few unquoted times, such as ``20:00``. Write
    the time in quotes, with its colon.
  - In the config file, a duration with one colon, such as ``1:30``, is refused. Write ``0:01:30`` or ``90s``.
bugfixes:
  - Values in the config file are read as they were typed. ``064`` was 52, ``no`` was ``False`` and ``1.10`` was ``1.1``.
    With ansible-core 2.19 or later, modules and roles also get numbers as they were typed.
  - A config file whose aliases stand for too many values, and an oversized ledger or journal, are refused at once.
  - A fault in the policy no longer blocks ``gridwarden release``, ``status`` or ``history``.
  - The command keeps its exit code when the reader of its output has gone.
  - The replay spares guests in an advance reservation, and reads jobs with colons in their names.
  - For a saved qstat file, ``gridwarden top`` gives the same warnings as ``gridwarden plan``.
