major_changes:
  - The modules ``sge_config`` and ``sge_config_info`` keep a cell's queues, hosts, complexes and other objects as code.
    See docs/configuration.md.
