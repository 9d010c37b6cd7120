---
minor_changes:
  - The report has each owner group's monthly statement, with a chart by day. With ``gridwarden_report_group`` it is
    written for one group alone, to be mailed.
  - The report shows owners that cannot start, guests that did not stop, queue errors and drained hosts.
bugfixes:
  - The report no longer cuts its lists at 500 rows. Suspended tasks stand under their user, and hosts under their owner group.
  - The report says whose job displaces a guest now, in words for that guest, and no longer cuts long host names.
  - In shadow mode, the time for which owners share their cores is journalled, and counts in the report and the statement.
  - Each cell of a report has its own date, and its sums end there.
