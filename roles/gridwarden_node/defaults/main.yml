---
# meta/argument_specs.yml says what each variable means.
gridwarden_node_state: present
gridwarden_node_agent: true
gridwarden_node_spool_dir: null
