---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. The ledgers, the journal, ``enrollment.json``
        and saved snapshots have format version 1.
    release_date: '2027-01-02'
  0.2.0:
    changes:
      breaking_changes:
        - A ``prime_start`` or ``prime_end`` that arrives as a number is refused if
          it may be a time without its colon, since ``1400`` was taken as 23:20.
          Write the time in quotes, with its colon.
        - A job that has started tasks through ``qrsh -inherit`` is no longer requeued,
          because it could hang in state ``Rt``. Install the node agent, with which
          such jobs are suspended.
        - A name that YAML has read as a boolean, such as ``no`` in ``exempt_users``,
          is refused, where it used to match nobody.
          Put quotes around it.
        - In the config file, a duration with one colon, such as ``1:30``, is refused.
          Write ``0:01:30`` or ``90s``.
        - Release 0.1.0 cannot read the ``ledger.json`` that this release writes,
          and calls it damaged. Upgrade the qmaster and its shadow masters in one
          deployment. To go back to 0.1.0, first run ``gridwarden release``, stop
          the controller, and remove ``ledger.json`` from the state folder.
        - The control node needs Python 3.15 and ansible-core 2.22, so that numbers
          such as ``064`` reach the modules as they were typed. Upgrade with ``python3.15
          -m pip install -U ansible-core``. The cluster's hosts still need only Python 3.9.
        - The manual's script for releasing by hand has changed. The old one leaves
          the quota set ``gridwarden_shield``, which keeps guests off their hosts.
          If you keep a copy of that script, replace it with the one in docs/operating.md.
        - The playbooks for the masters run on the inventory's group ``qmasters``, if
          it has one, and no longer on every host. If your shadow masters are not in
          that group, add them, or set ``gridwarden_hosts``.
        - The plugins that only the roles use are private, and their names now begin
          with an underscore. They were the modules ``archive``, ``fleet_table``,
          ``sge_deployment_info`` and ``sge_enrollment``, and the filters ``controller_config``,
          ``layered_policy`` and ``rollout_batches``. If a play of yours calls one,
          use the role or the playbook instead.
        - The shield, and the room that is kept after a requeue, are now the quota
          set ``gridwarden_shield`` in place of ``qmod -d``. With ``shield``, ``requeue_for_pending_owners``
          or ``requeue_multi_host_jobs``, the user who runs gridwarden must be a manager.
          The role grants that when you next run it; otherwise run ``qconf -am USER``.
          The first pass enables the queue instances that the earlier release disabled.
        - '``h_rt_frozen_share`` now defaults to 0, so a guest that has an ``h_rt``
          or ``s_rt`` loses none of it. The old default of 0.25 killed guests that
          needed more than three quarters of their limit. To keep the old behaviour,
          set ``h_rt_frozen_share: 0.25``. Guests that are suspended under the old
          default are resumed by the first pass.'
      bugfixes:
        - Grid Engine often leaves the processes of a requeued job running, unless ``load_report_time``
          is 1. If your policy requeues, set that, or set ``gridwarden_prepare_cell``.
          Preflight warns of it.
        - Open MPI aborted if its job was suspended during its launch. A guest on several
          hosts now runs for five seconds before it is suspended.
        - A command that takes effect late no longer leaves a job suspended or held
          for good.
        - A config file whose aliases stand for too many values, and an oversized
          ledger or journal, are refused at once.
        - A controller that cannot write its metrics file is now unhealthy, and the
          role fails with the cause. A ``gridwarden_metrics_file`` in a folder that
          does not exist stops the role before it changes anything.
        - A deletion or a requeue is journalled before it is sent, and is reported
          as a change even if it cannot be confirmed.
        - A fault in the policy no longer blocks ``gridwarden release``, ``status``
          or ``history``.
        - A guest that replaced a spared guest of its size could run beside an owner
          for up to a minute.
        - A guest that was resumed while its execd was down stayed stopped. The resume
          is now repeated when execd is back.
        - A job made with ``qresub`` no longer keeps the tickets or the note of its
          original.
        - A ledger with a field that a later release added is read.
        - A note that could not be written or removed is tried again.
        - A running guest is kept under the time limit that its queue had at its start,
          after that limit is raised or removed.
        - A suspension that ended while the state folder's disk was full now counts
          against the time that its job can spare.
        - A task that runs on in state ``s`` counts as load. Another guest is taken,
          or else its host is reported as unrelieved, also in ``top``, ``explain``,
          the journal and the new metric ``gridwarden_running_on_tasks``.
        - Dispatch keeps a host for a starving job that asks for exclusive use, and
          lets a job that asks for ``mem_free`` start under strict FIFO.
        - Dispatch lifts its holds and removes its quota sets even when the state
          folder's disk is full, and never does so twice. ``gridwarden status`` fails
          while that disk is full.
        - Dispatch no longer holds a job as unsatisfiable for an ``h_rt`` above a
          queue's ``s_rt``, and ``hold`` asks the qmaster first. A job that asks for
          a load value, which the qmaster cannot judge, is only reported.
        - Dispatch no longer lifts a person's hold from a later job that has the number
          of one that it held.
        - Each cell of a report has its own date, and its sums end there.
        - For a saved qstat file, ``gridwarden top`` gives the same warnings as ``gridwarden
          plan``.
        - In shadow mode, the time for which owners share their cores is journalled,
          and counts in the report and the statement.
        - On Open Cluster Scheduler, ``-masterq`` and ``-scope master`` requests were
          taken to bind every slot of a job.
        - On Open Cluster Scheduler, a guest whose queue had been suspended and unsuspended
          passed for stopped, and ran on beside an owner.
        - One job with a ``-hold_jid`` or ``-ac`` value of over 10 MB made every pass
          fail, or had other guests spared.
        - Preflight says to raise a host's ``slots``, not to remove the limit, which
          Open Cluster Scheduler 9.1 puts back.
        - The command keeps its exit code when the reader of its output has gone.
        - The replay spares guests in an advance reservation, and reads jobs with
          colons in their names.
        - The report no longer cuts its lists at 500 rows. Suspended tasks stand under
          their user, and hosts under their owner group.
        - The report says whose job displaces a guest now, in words for that guest,
          and no longer cuts long host names.
        - The shield no longer enables a queue instance that a person has disabled,
          or puts an advance reservation into error.
        - The time that owners shared a host is counted from the resume that overloaded
          it, and a release no longer loses it.
        - Under ``ignore_fqdn true``, host names that differ only in their domain
          count as one host. Uninstalling no longer removes a submit host that the
          site had listed under another domain.
        - Under ``requeue_at_h_rt_share``, a guest that had no time left to spare
          stayed suspended while the state folder's disk was full. If its requeue
          cannot be sent, it is now resumed.
        - Values in the config file are read as they were typed. ``064`` was 52, ``no``
          was ``False`` and ``1.10`` was ``1.1``. Modules
          and roles also get numbers as they were typed.
        - When Grid Engine refuses to requeue a guest, the next cheapest is taken.
        - Where ``num_proc`` is a consumable, a host's default capacity shrank as
          jobs used it.
        - '``gridwarden status``, ``check`` and ``release`` name suspended jobs that
          carry gridwarden''s note and have no entry in the ledger.'
        - '``gridwarden top`` no longer counts the slots of a host as free when its
          queues are in error.'
        - '``qalter``, or a lower limit on its queue, no longer gets a suspended guest
          resumed and spared. A guest that is resumed again and again counts as overload,
          and raises an alarm that names its user.'
      major_changes:
        - A job submission verifier adds time to the ``h_rt`` and ``s_rt`` of jobs
          that may run as guests, so that a suspension takes none of the running time
          that they asked for.
        - By default, preemption now suspends ``-notify`` guests that started under
          ``NOTIFY_SUSP=none`` or a notify time of 0, guests on several hosts that
          all have the node agent, and guests with an ``h_rt`` for as long as the
          JSV added.
        - Owners that guests keep pending are reported by ``status``, ``plan``, ``explain``,
          the metrics and ``sge_preempt``'s ``blocked_owners``, with what they lack,
          the guests in their way, and what would let them in.
        - The command ``gridwarden usage`` gives each owner group a statement for
          a month or any other period, as a table, JSON or CSV.
        - The module ``sge_drain`` closes hosts with a recorded reason and waits for
          their jobs, and the playbook ``maintain`` uses it to patch hosts in batches.
        - The modules ``sge_config`` and ``sge_config_info`` keep a cell's queues,
          hosts, complexes and other objects as code. See docs/configuration.md.
        - The node agent, ``gridwarden node``, stops every process of a suspended
          job on an execution host, including MPI ranks and ``-pty`` jobs, and continues
          them when the job is resumed.
        - The role ``gridwarden_condo`` and the playbook ``condo`` build the queues,
          the node agents and the controller of a condo from ``gridwarden_owners``,
          a mapping of each group to its hosts and members.
        - The role ``gridwarden_node`` installs the node agent on execution hosts,
          or the command alone on login nodes.
        - 'With ``gridwarden_prepare_cell: true``, the controller role makes the cell''s
          settings with which every guest can be suspended safely and early. Uninstalling
          puts back those that nobody has changed since.'
        - '``requeue_for_pending_owners`` also serves parallel owners on part-full
          hosts and across hosts, and those that wait for a consumable of the cell,
          exclusive use, a parallel environment''s slots or a quota, or that ask for
          a load value.'
      minor_changes:
        - A controller that is told to stop first resumes the guests that have a wall-clock
          limit.
        - A deployment with nothing to change makes one module call on each host.
        - Dispatch's reasons take in queue consumables, exclusive use and the site's
          quotas.
        - Every duration option, in modules, roles, the config file and on the command
          line, takes seconds, Grid Engine's ``h:m:s``, and forms such as ``10m``
          and ``1h30m``.
        - Modules take a name from the cell's ``host_aliases`` for its host.
        - Messages, ``top`` and the report say "suspended", as qstat does, in place
          of "frozen". Option names, JSON values and stored files are unchanged. A
          suspension's reason names the owner's job, user and queue.
        - 'Open Cluster Scheduler 9.2 is read correctly: its qstat times, boolean
          consumables, finished jobs, and host groups among the admin and submit hosts.'
        - Preflight finds ``suspend_thresholds`` on a priority queue, a parallel environment
          that guests can use up, and a shared quota for each user.
        - Preflight gives the share of the guests' running slots that could be suspended
          (``suspendable``), and has the new findings ``process_groups`` and ``queue_limit``.
        - Preflight reports ``DISABLE_AUTOMATIC_SESSIONS``, under which Open Cluster
          Scheduler's qstat can lag behind qmod.
        - The collection says what an execution environment needs, in ``meta/execution-environment.yml``.
        - The collection ships Prometheus alert rules and a Grafana dashboard, and
          the controller gives metrics for each queue.
        - The controller answers an owner's dispatch from the schedule log, ``qstat
          -j`` and ``qhost``, without listing the cell, which is much quicker on a large one.
        - The controller role's entry points ``status``, ``release``, ``rollout_plan``
          and ``rollout_batch`` have argument specs.
        - The controller runs dispatch beside preemption, so an owner never waits
          for it.
        - The manual is arranged by task, and its long reference pages are split by
          topic. The README lists the pages.
        - The report has each owner group's monthly statement, with a chart by day.
          With ``gridwarden_report_group`` it is written for one group alone, to be
          mailed.
        - The report shows owners that cannot start, guests that did not stop, queue
          errors and drained hosts.
        - When the journal drops its oldest file, it keeps the durations of suspensions
          and of shared cores in a compressed archive, for 430 days and in at most
          256 MiB.
        - While guests are suspended, the controller asks ``qhost`` about their hosts,
          and resumes them sooner.
        - '``gridwarden explain`` and ``top`` work for ordinary users on a login node.
          Each pass of preemption publishes what they need in ``common/gridwarden-public``,
          which the role makes and removes.'
        - '``gridwarden explain`` reads only the hosts of the job that it explains.'
        - '``gridwarden explain`` says how a finished job ended, and whether a suspension
          or a requeue had a part in that. It names queue errors and drains that keep
          a job waiting, and gives amounts such as 2 GiB.'
        - '``gridwarden top`` shows the memory and consumables in use, wholly free
          hosts, queue errors and blocked owners.'
      release_summary: Guests with -notify, MPI or an h_rt are suspended safely, blocked
        owners get in, and the cell can be kept as code. Read the breaking changes
        before you upgrade.
    fragments:
      - condo.yml
      - config.yml
      - drain.yml
      - former_limits.yml
      - guests.yml
      - h_rt_share.yml
      - input.yml
      - manual.yml
      - monitoring.yml
      - node-agent.yml
      - one-pass.yml
      - open-cluster-scheduler.yml
      - owners.yml
      - qconf.yml
      - reaction.yml
      - report.yml
      - roles.yml
      - summary.yml
      - upgrading.yml
      - usage.yml
      - users.yml
    modules:
      - description: Keep queues, hosts, complexes and the rest of a cell's configuration
          as code
        name: sge_config
        namespace: ''
      - description: Read a cell's configuration, in the shape that sge\_config takes
        name: sge_config_info
        namespace: ''
      - description: Close execution hosts to new jobs, wait for their jobs to end,
          and open them again
        name: sge_drain
        namespace: ''
    release_date: '2027-01-08'
