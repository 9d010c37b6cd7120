#!/usr/bin/python
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _as_typed
short_description: Hand a module its options as they were typed
version_added: 0.2.0
description:
  - Private. The modules that take a policy run through this action, so that YAML does not turn C(064) into 52.
author: The gridwarden.sge maintainers (@gridwarden)
"""

EXAMPLES = r"""
# It is never called by this name. meta/runtime.yml routes modules to it.
"""
