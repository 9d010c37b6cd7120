---
major_changes:
  - The command ``gridwarden usage`` gives each owner group a statement for a month or any other period, as a table, JSON
    or CSV.
minor_changes:
  - When the journal drops its oldest file, it keeps the durations of suspensions and of shared cores in a compressed
    archive, for 430 days and in at most 256 MiB.
