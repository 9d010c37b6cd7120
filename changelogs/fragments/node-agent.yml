major_changes:
  - >-
    The node agent, ``gridwarden node``, stops every process of a suspended job on an execution host, including MPI
    ranks and ``-pty`` jobs, and continues them when the job is resumed.
  - >-
    A job submission verifier adds time to the ``h_rt`` and ``s_rt`` of jobs that may run as guests, so that a
    suspension takes none of the running time that they asked for.
