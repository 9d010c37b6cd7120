"""Unquoted numbers in a playbook reach modules and roles as they were typed."""

import json

import yaml

from tests.lab.product import PROJECT

PLAY = """
- hosts: localhost
  gather_facts: false
  vars:
    policy: {priority_queues: [owner.q], slots_per_host: 064, exempt_projects: [1.10, 00123, 7], min_run_time: 1:30:00}
    hours: {prime_start: 7:00, prime_end: 20:00, starving_after: 2d}
    host: {sge_root: /sge, sge_cell: default, state_dir: /state, pidfile: /pid}
  module_defaults:
    group/gridwarden.sge.sge: {command_timeout: 1m}
  tasks:
    - gridwarden.sge.sge_preempt:
        src: "{{ saved }}"
        priority_queues: [owner.q]
        exempt_projects: "{{ policy.exempt_projects }}"
        min_run_time: 10m
      check_mode: true
    - gridwarden.sge.sge_preempt: {priority_queues: [owner.q], slots_per_host: -064}
      register: negative
      ignore_errors: true
    - gridwarden.sge.sge_dispatch: {src: "{{ saved }}", prime_start: 0700}
      check_mode: true
      register: octal
      ignore_errors: true
    - vars:
        config: {preempt: "{{ [policy, {}] | gridwarden.sge._layered_policy }}", dispatch: "{{ hours }}"}
        results:
          negative: "{{ negative.msg }}"
          octal: "{{ octal.msg }}"
          config: "{{ {'config': config} | gridwarden.sge._controller_config(host) }}"
      ansible.builtin.copy: {content: "{{ results | to_json }}", dest: "{{ out }}"}
"""


def test_numbers_arrive_as_they_were_typed(offline, tmp_path):
    (tmp_path / "play.yml").write_text(PLAY)
    done = offline.playbook(tmp_path / "play.yml", saved=PROJECT / "demo" / "cluster.json", out=tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    results = json.loads((tmp_path / "out").read_text())
    config = yaml.safe_load(results["config"])

    assert "not -64" in results["negative"]
    assert config["preempt"]["exempt_projects"] == ["1.10", "00123", "7"]
    assert (config["preempt"]["slots_per_host"], config["dispatch"]["prime_end"]) == ("064", "20:00")
    assert "with a colon" in results["octal"]
