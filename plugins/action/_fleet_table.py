# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


from collections.abc import Iterable, Mapping
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils._core.cluster.names import printable
from ..module_utils._core.cluster.units import iso

_HEADINGS = ("HOST", "CELL", "ACTING MASTER", "STATE", "VERSION", "POLICY", "LAST GOOD PASS", "SUSPENDED", "DRIFT")


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        _result, given = self.validate_argument_spec({"hosts": {"type": "list", "elements": "dict", "required": True}})
        lines = table(given["hosts"])
        Display().display("\n".join(lines))  # as a debug message, its long lines would be folded or quoted
        return {"changed": False, "lines": lines}


def table(hosts: Iterable[Mapping[str, Any]]) -> list[str]:
    rows, problems = [list(_HEADINGS)], []
    for host in hosts:
        result = host["result"]
        found = result.get("deployment")
        if found:
            cells, said = _describe(found, host["wanted"]), (found["status"] or {}).get("problems", ())
        else:
            cells, said = ["-", "-", "unreachable" if result.get("unreachable") else "failed"], [result.get("msg", "")]
        row = [printable(str(cell)) for cell in (host["host"], *cells)]
        rows.append(row + ["-"] * (len(_HEADINGS) - len(row)))
        problems += [printable(f"{host['host']}: {' '.join(problem.split())}") for problem in said]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in rows] + problems


def _describe(found: Mapping[str, Any], wanted: str) -> list[Any]:
    place, status = [found["sge_cell"], found["acting_qmaster"]], found["status"]
    if not status:
        return [*place, "not deployed"]
    states = {
        "unhealthy": not status["healthy"],
        "standby": not found["acting"],
        "released": status.get("released"),
        "shadow": status.get("shadow"),
        "enforcing": True,
    }
    drifts = {"inventory": wanted and wanted != found["config"], "not loaded": status.get("drift")}
    return [
        *place,
        next(state for state, holds in states.items() if holds),
        status.get("version", "-"),
        status.get("policy") or "-",
        iso(status["last_good_pass"]) if status.get("last_good_pass") else "never",
        status.get("suspended_slots", "-") if found["acting"] else "-",  # the masters share one ledger
        ", ".join(kind for kind, holds in drifts.items() if holds) or ("none" if wanted else "unknown"),
    ]
