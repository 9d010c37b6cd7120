---
major_changes:
  - The role ``gridwarden_node`` installs the node agent on execution hosts, or the command alone on login nodes.
  - >-
    With ``gridwarden_prepare_cell: true``, the controller role makes the cell's settings with which every guest can be
    suspended safely and early. Uninstalling puts back those that nobody has changed since.
minor_changes:
  - A deployment with nothing to change makes one module call on each host.
  - The controller role's entry points ``status``, ``release``, ``rollout_plan`` and ``rollout_batch`` have argument specs.
  - The collection says what an execution environment needs, in ``meta/execution-environment.yml``.
breaking_changes:
  - >-
    The plugins that only the roles use are private, and their names now begin with an underscore. They were the modules
    ``archive``, ``fleet_table``, ``sge_deployment_info`` and ``sge_enrollment``, and the filters ``controller_config``,
    ``layered_policy`` and ``rollout_batches``. If a play of yours calls one, use the role or the playbook instead.
bugfixes:
  - >-
    A controller that cannot write its metrics file is now unhealthy, and the role fails with the cause. A
    ``gridwarden_metrics_file`` in a folder that does not exist stops the role before it changes anything.
