---
namespace: gridwarden
name: sge
version: 0.2.0
readme: README.md
authors:
  - The gridwarden.sge maintainers
description: Exact, trustworthy preemption and dispatch policy for shared Grid Engine clusters
license:
  - GPL-3.0-or-later
tags:
  - infrastructure
  - linux
  - hpc
  - gridengine
repository: https://example.org/gridwarden.sge
build_ignore:
  - .*
  - "*.pyc"
  - ansible.cfg
  - benchmarks
  - dist
  - extensions
  - gridwarden-report.html
  - Makefile
  - pyproject.toml
  - requirements-dev.txt
  - tests
  - tools
