---
minor_changes:
  - The collection ships Prometheus alert rules and a Grafana dashboard, and the controller gives metrics for each queue.
