---
argument_specs:
  main:
    short_description: Run the gridwarden node agent on an execution host
    description:
      - Installs the agent that stops every process of a suspended job, its load sensor, and the command.
      - It needs root, and no rights in Grid Engine. The controller role's gridwarden_prepare_cell makes the cell use the sensor.
    author: The gridwarden.sge maintainers (@gridwarden)
    options:
      gridwarden_node_state:
        description: V(absent) continues every process that the agent has stopped, and removes what the role added.
        type: str
        choices: [present, absent]
        default: present
      gridwarden_node_agent:
        description: With V(false), as on a login node, install only the command and its Python libraries.
        type: bool
        default: true
      gridwarden_node_spool_dir:
        description: On a host that runs several execution daemons, the spool folder of the one to serve.
        type: str
