---
# tests/deploy/test_node.py takes this scenario further: MPI jobs, a killed agent, an upgrade and uninstalling.
scenario:
  name: node
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_PROJECT_DIRECTORY}/extensions/molecule/shared/cluster.yml
        - --diff
