# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


DOCUMENTATION = r"""
name: report_page
short_description: Make one self-contained HTML page from the reports of a fleet's cells
version_added: 0.1.0
description:
  - The page holds no script and loads nothing.
  - Hosts that failed, were unreachable or stand by are listed on it. It is an error if no cell was read.
  - If the cells are anonymised, or are read for one owner group, the page quotes no error and names no
    inventory host.
author: The gridwarden.sge maintainers (@gridwarden)
options:
  _input:
    description: Each inventory host's registered result of M(gridwarden.sge.sge_report_info).
    type: dict
    required: true
  title:
    description: The page's heading. It is shown as it is, on an anonymised page too.
    type: str
    default: Grid Engine report
"""

EXAMPLES = r"""
- name: Write the page of one cell
  ansible.builtin.copy:
    content: "{{ {inventory_hostname: cell} | gridwarden.sge.report_page }}"
    dest: /var/tmp/report.html
    mode: "0640"
"""

RETURN = r"""
_value:
  description: The page.
  type: str
"""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleFilterError
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from ..module_utils._core.cluster import formatting
from ..module_utils._core.cluster.names import printable
from ..module_utils._core.cluster.snapshot import grouped
from ..module_utils._core.cluster.units import LAST_SECOND
from ..module_utils._core.version import VERSION
from ..module_utils._core.views import report
from ..module_utils._core.views.slotmap import natural

Row = dict[str, Any]

_TEMPLATES = Path(__file__).resolve().parents[2] / "playbooks" / "templates"
_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR
_TICKS = (
    *(_MINUTE * n for n in (2, 5, 10, 15, 30)),
    *(_HOUR * n for n in (1, 2, 3, 6, 12)),
    *(_DAY * n for n in (1, 2, 7)),
)
_MOST_TICKS = 6
_NO_GROUP = "The cell has no such owner group."


def report_page(results: Mapping[str, Mapping[str, Any]], title: str = "Grid Engine report") -> str:
    cells = [{**json.loads(str(it["report"])), "host": str(host)} for host, it in results.items() if "report" in it]
    absent = {str(host): _absence(result) for host, result in results.items() if "report" not in result}
    if not cells:
        reasons = (f"{host}: {' '.join(why)}" for host, why in list(absent.items())[:5])
        raise AnsibleFilterError(f"No cell could be read, so no page was written. {' '.join(reasons)}")
    if any(cell["version"] != report.VERSION for cell in cells):
        raise AnsibleFilterError("These results come from another release of gridwarden. Run sge_report_info again.")
    anonymous = any(cell["anonymous"] for cell in cells)
    for_group = any(cell["group"] for cell in cells)
    if for_group and not (
        all(cell["group"] for cell in cells) and (anonymous or len({c["group"] for c in cells}) == 1)
    ):
        raise AnsibleFilterError("The cells were not read for one group. Give all hosts one gridwarden_report_group.")
    if anonymous and not all(cell["anonymous"] for cell in cells):
        raise AnsibleFilterError("Only some cells are anonymised. Set gridwarden_anonymize for all hosts, or for none.")
    discreet = anonymous or for_group
    for number, cell in enumerate(cells, 1):
        for at, host in enumerate(cell["hosts"], 1):
            host["anchor"] = f"cell{number}-{at}"
        cell["title"] = f"cell#{number}" if discreet else f"{cell['cell']} on {cell['host']}"
    told = {host: (state, "" if discreet else detail) for host, (state, detail) in absent.items() if state != _NO_GROUP}
    missing = [
        {"state": state, "detail": detail, "count": len(hosts), "hosts": [] if discreet else hosts}
        for (state, detail), hosts in grouped(told, told.__getitem__).items()
    ]
    page = {"title": str(title), "cells": cells, "missing": missing, "anonymous": anonymous, "for_group": for_group}
    return _environment().get_template("report.html.j2").render(page, version=VERSION)


def _absence(result: Mapping[str, Any]) -> tuple[str, str]:
    if result.get("standby"):
        acting = result.get("acting_qmaster")
        return "Standby.", f"The acting qmaster, {acting}, answers for its cell." if acting else ""
    if "groups" in result:
        return _NO_GROUP, f"Its owner groups are: {', '.join(result['groups']) or 'none'}."
    if result.get("unreachable"):
        return "Unreachable.", ""
    return "Failed.", str(result.get("msg", ""))[:600]


def _environment() -> Environment:
    # Not Ansible's own templating, which does not escape HTML.
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number="{:,}".format, hours=_hours, duration=formatting.span, moment=_moment, axis=_axis)
    environment.filters.update(month=_month, by_owners=_by_owners, out_of_service=_out_of_service)
    return environment


def _as_text(value: Any) -> Any:
    """With its braces escaped too, a name cannot be taken for a template wherever the page goes."""
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return Markup(str(escape(printable(value))).replace("{", "&#123;"))


def _hours(hours: float | None) -> str:
    if hours is None:
        return "unknown"
    return "<0.1" if 0 < hours < 0.05 else f"{hours:,.{1 if 0 < hours < 100_000 else 0}f}"


def _moment(seconds: int, form: str = "%Y-%m-%d %H:%M") -> str:
    return datetime.fromtimestamp(min(max(seconds, 0), LAST_SECOND), UTC).strftime(form)


def _month(day: str) -> str:
    return f"{date.fromisoformat(day):%B %Y}"


def _by_owners(hosts: Sequence[Row]) -> list[tuple[tuple[str, ...], list[Row]]]:
    """Each host once, under all the groups that own it. Those that nobody owns come last."""
    groups = grouped(hosts, lambda host: tuple(host["owners"]))
    return sorted(groups.items(), key=lambda group: (not group[0], list(map(natural, group[0]))))


def _out_of_service(hosts: Sequence[Row]) -> list[Row]:
    return [
        it for it in hosts if it["unreachable"] or it["disabled"] or it["queue_errors"] or it["drained"] is not None
    ]


def _axis(reservations: Sequence[Row], now: int) -> Row:
    """A time line from now that holds every start. Long ones run off its end, so that short ones stay visible."""
    last_start = max(row["start"] for row in reservations) - now
    last_end = max(row["start"] + (row["duration"] or 0) for row in reservations) - now
    span = max(10 * _MINUTE, last_start * 5 // 4, min(last_end, max(_DAY, 3 * last_start)))
    step = next((tick for tick in _TICKS if span <= tick * _MOST_TICKS), -(-span // (_MOST_TICKS * _DAY)) * _DAY)
    steps = -(-span // step)
    return {"span": steps * step, "ticks": [step * at for at in range(steps)]}


class FilterModule:
    def filters(self) -> dict[str, Any]:
        return {"report_page": report_page}
