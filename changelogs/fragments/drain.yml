---
major_changes:
  - The module ``sge_drain`` closes hosts with a recorded reason and waits for their jobs, and the playbook ``maintain`` uses it to patch hosts in batches.
