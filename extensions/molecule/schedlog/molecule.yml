---
# tests/deploy/test_schedlog.py takes this scenario further: rotation, switching modes and uninstalling.
scenario:
  name: schedlog
