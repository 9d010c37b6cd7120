---
title: gridwarden.sge
changes_file: changelog.yaml
changes_format: combined
keep_fragments: false
notesdir: fragments
prelude_section_name: release_summary
prelude_section_title: Release Summary
trivial_section_name: trivial
use_fqcn: true
changelog_nice_yaml: true
output:
  - file: CHANGELOG.rst
    format: rst
