---
# The public variables, as the role _service takes them.
__gridwarden_node_place:
  service: node
__gridwarden_node_wanted:
  agent: "{{ gridwarden_node_agent | bool }}"
  spool_dir: "{{ gridwarden_node_spool_dir }}"
