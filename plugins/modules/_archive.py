#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _archive
short_description: Put the gridwarden command on a host, as one Python archive
version_added: 0.2.0
description:
  - Private to the roles. Builds the archive from the installed collection, and copies it to the host.
  - Its name comes from its content, so new code never overwrites a file that a running controller reads.
author: The gridwarden.sge maintainers (@gridwarden)
attributes:
  action:
    description: Runs as an action plugin on the control node.
    support: full
  check_mode:
    description: Says whether the archive would be copied.
    support: full
  diff_mode:
    description: The archive is not text.
    support: none
"""

EXAMPLES = r"""
- name: Install the archive
  gridwarden.sge._archive:
"""

RETURN = r"""
path:
  description: Where the archive is.
  returned: success
  type: str
  sample: /usr/local/lib/gridwarden/gridwarden-3f2a9c1d04be.pyz
"""
