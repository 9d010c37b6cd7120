# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


DOCUMENTATION = r"""
name: _rollout_batches
short_description: Order hosts for a rollout, one canary cell first and then batches of cells
version_added: 0.2.0
author: The gridwarden.sge maintainers (@gridwarden)
description:
  - Private to the roles and the playbooks.
  - A cell's masters stay in one batch. A cell with nothing to change is left out, since it would prove nothing.
  - The canary is the first cell that is marked as one or else, if there is any, the first that is not released.
positional: size
options:
  _input:
    description: For each host its C(host), its C(cell), and whether it is C(acting), C(due), C(canary) and C(released).
    type: list
    elements: dict
    required: true
  size:
    description: How many cells are in each batch after the canary.
    type: int
    required: true
"""

EXAMPLES = r"""
batches: "{{ hosts | gridwarden.sge._rollout_batches(5) }}"
"""

RETURN = r"""
_value:
  description: The host names of each batch.
  type: list
  elements: list
"""

from collections.abc import Iterable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._core.cluster.snapshot import grouped
from ..module_utils._core.gridengine.client import batches


def rollout_batches(hosts: Iterable[Mapping[str, Any]], size: int) -> list[list[str]]:
    if not str(size).isdecimal() or int(size) < 1:
        raise AnsibleFilterError(f"A batch must be a whole number of cells, and at least 1, not {size}.")
    cells = [cell for cell in grouped(hosts, lambda host: host["cell"]).values() if _any(cell, "due")]
    for cell in cells:
        if not _any(cell, "acting"):
            raise AnsibleFilterError(
                f"{cell[0]['host']} stands by, so a pass there would prove nothing. "
                f"Include the acting qmaster of {cell[0]['cell']} in the rollout."
            )
    cells.sort(key=lambda cell: (not _any(cell, "canary"), _any(cell, "released")))
    steps = [cells[:1], *batches(cells[1:], int(size))] if cells else []
    return [[host["host"] for cell in step for host in cell] for step in steps]


def _any(cell: Iterable[Mapping[str, Any]], flag: str) -> bool:
    return any(host[flag] for host in cell)


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"_rollout_batches": rollout_batches}
