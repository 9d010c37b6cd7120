---
# What the scenarios share. They run on the example inventory, with the hosts of tests/lab/hosts_fleet.py.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  cfg:
    defaults:
      interpreter_python: auto_silent
  env:
    ANSIBLE_COLLECTIONS_PATH: ${MOLECULE_EPHEMERAL_DIRECTORY}/collections
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/examples/inventory
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/extensions/molecule/shared/inventory.yml
        - --diff
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
scenario:
  # Check mode comes first, while the hosts are fresh.
  test_sequence: [destroy, create, check, converge, idempotence, verify, destroy]
  check_sequence: [check]
  converge_sequence: [converge]
  create_sequence: [create]
  destroy_sequence: [destroy]
