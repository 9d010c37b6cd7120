---
# Prometheus alert rules for the controller's metrics.
groups:
  - name: gridwarden
    rules:
      - alert: GridwardenMetricsAbsent
        expr: >-
          absent(gridwarden_acting)
          or (max by (cell) (max_over_time(gridwarden_acting[1d])) unless on (cell) gridwarden_acting)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No metrics from gridwarden {{ $labels.cell }}"
          description: >-
            Prometheus gets no metrics from any controller, or none from a cell that had them in the last day. Check
            `gridwarden_metrics_file` and node_exporter.

      - alert: GridwardenControllerFailing
        expr: time() - gridwarden_last_good_pass_timestamp_seconds > 120
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The controller of {{ $labels.cell }} makes no good pass"
          description: >-
            The controller has stopped or is failing, so suspended guests may not be resumed. Run `gridwarden
            status`.

      - alert: GridwardenNotActing
        expr: sum by (cell) (gridwarden_acting) != 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.cell }} has no controller on its acting qmaster"
          description: >-
            No controller runs on the acting qmaster, or more than one claims to.

      - alert: GridwardenBrakeOn
        expr: gridwarden_brake == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The brake is on in {{ $labels.cell }}"
          description: >-
            A pass would have stopped more than `brake_share`, so it stopped nothing. Run `gridwarden plan`.

      - alert: GridwardenReleased
        expr: gridwarden_released == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cell }} is released"
          description: >-
            Someone released the cell and has not run `gridwarden enforce` since.

      - alert: GridwardenOwnerBlocked
        expr: time() - gridwarden_blocked_owner_since_timestamp_seconds > 600
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Guests keep an owner of {{ $labels.queue }} pending"
          description: >-
            An owner was submitted over ten minutes ago, and guests keep it from starting. `gridwarden status` says
            what would let it start.

      - alert: GridwardenOwnerWaiting
        expr: time() - gridwarden_waiting_owner_since_timestamp_seconds > 86400
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "An owner of {{ $labels.queue }} has waited for a day"
          description: >-
            An owner has been pending for over a day, for whatever cause. Run `gridwarden explain` on it.

      - alert: GridwardenOwnersShareCores
        expr: gridwarden_queue_overload_slots > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Owners in {{ $labels.queue }} share their cores"
          description: >-
            Owners share their cores with guests that are spared. `gridwarden plan` names them.

      - alert: GridwardenGuestDidNotStop
        expr: gridwarden_queue_running_on_tasks > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A suspended guest in {{ $labels.queue }} may be running on"
          description: >-
            A guest is suspended and is not known to have stopped. Install the node agent on its hosts.

      - alert: GridwardenAgentDead
        expr: gridwarden_queue_dead_agents > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "A node agent of {{ $labels.queue }} is dead"
          description: >-
            A host's node agent does not run. `qhost -F gridwarden_agent` shows 0 for it.

      - alert: GridwardenQueueError
        expr: gridwarden_queue_error_instances > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.queue }} has a queue instance in error"
          description: >-
            A queue instance is in state E and starts no job. `qstat -explain E` gives the cause.

      - alert: GridwardenHostUnreachable
        expr: gridwarden_queue_unreachable_hosts > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "A host of {{ $labels.queue }} is unreachable"
          description: >-
            A host's execd does not report, so its guests can be neither suspended nor resumed.
