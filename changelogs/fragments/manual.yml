minor_changes:
  - The manual is arranged by task, and its long reference pages are split by topic. The README lists the pages.
