---
argument_specs:
  main:
    short_description: Make a Grid Engine cell a condo, from the groups that own its hosts
    description:
      - Makes a queue for each group and a guest queue, prepares the cell, and deploys the node agents and the controller.
      - Apply it to the masters and the execution hosts in one play. It needs root.
      - It also takes the variables of the roles gridwarden and gridwarden_node.
    author: The gridwarden.sge maintainers (@gridwarden)
    options:
      gridwarden_owners:
        description:
          - Required. Each group by its name, with C(hosts), with C(users) or Unix C(groups), and optionally with
            the C(slots) of each of its hosts.
        type: dict
      gridwarden_condo_masters:
        description: The qmaster and the shadow masters, by their inventory names. By default the group qmasters.
        type: list
        elements: str
      gridwarden_condo_hosts:
        description: The execution hosts, by their inventory names. By default the group execution_hosts.
        type: list
        elements: str
      gridwarden_condo_guest_queue:
        description: The name of the guest queue.
        type: str
        default: guest.q
      gridwarden_condo_guests_rerun:
        description: Whether a guest that gives no -r is rerunnable. By default that stays as it is, and off in a new queue.
        type: bool
      gridwarden_condo_replaces:
        description: Queues that get no slots on the condo's hosts. Their running jobs go on.
        type: list
        elements: str
        default: [all.q]
      gridwarden_condo_parallel_environments:
        description: The parallel environments that the queues offer. The role makes smp and mpi if the cell lacks them.
        type: list
        elements: str
        default: [smp, mpi]
