---
galaxy_info:
  author: The gridwarden.sge maintainers
  description: Run the gridwarden node agent on an execution host
  license: GPL-3.0-or-later
  min_ansible_version: "2.22"
  platforms:
    - name: Debian
      versions: [bookworm]
    - name: EL
      versions: ["8", "9"]
dependencies: []
