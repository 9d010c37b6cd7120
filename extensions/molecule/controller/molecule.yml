---
# tests/deploy/test_controller.py takes this scenario further: jobs, rollouts, failover and uninstalling.
scenario:
  name: controller
