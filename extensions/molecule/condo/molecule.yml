---
# tests/deploy/test_condo.py takes this scenario further: eight owners behind eight kinds of guest.
scenario:
  name: condo
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/extensions/molecule/shared/condo.yml
        - --diff
