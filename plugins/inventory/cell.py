# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)


DOCUMENTATION = r"""
name: cell
short_description: A Grid Engine cell's execution hosts, by host group, queue and state
version_added: 0.1.0
description:
  - Reads the live cell from a host that has Grid Engine's clients, or a saved snapshot anywhere.
  - Every host is in the group C(sge), and in C(sge_hostgroup_NAME), C(sge_queue_NAME) and C(sge_state_STATE).
  - The states are C(idle), C(partial), C(full), C(overloaded), C(suspended), C(reserved), C(disabled), C(alarm),
    C(error) and C(unreachable). A host that holds a suspended task or an advance reservation is not idle.
  - The variables are C(sge_capacity), C(sge_processors), C(sge_load), C(sge_used_slots), C(sge_running_slots),
    C(sge_suspended_slots), C(sge_reserved_slots), C(sge_free_slots), C(sge_running_tasks), C(sge_suspended_tasks),
    C(sge_queues), C(sge_queue_states), C(sge_hostgroups), C(sge_states) and C(sge_unreachable).
notes:
  - The states are those of the moment at which the inventory is read. Nothing is cached.
    Disable a host's queues and read again before doing what would harm a job.
author: The gridwarden.sge maintainers (@gridwarden)
requirements:
  - lxml
extends_documentation_fragment:
  - ansible.builtin.constructed
  - gridwarden.sge.common.cell
options:
  plugin:
    description: Marks the file as this plugin's.
    type: str
    required: true
    choices: [gridwarden.sge.cell]
  src:
    description:
      - A snapshot saved by M(gridwarden.sge.sge_snapshot), or the output of C(qstat -f -xml -u '*'),
        to read in place of the live cell. A relative path starts from the inventory file's folder.
    type: str
  group_prefix:
    description: Begins each group's name. Give each cell of a fleet its own.
    type: str
    default: sge
"""

EXAMPLES = r"""
plugin: gridwarden.sge.cell
sge_root: /var/lib/gridengine
groups:
  roomy: sge_free_slots >= 16
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleParserError
from ansible.plugins.inventory import BaseInventoryPlugin, Constructable

from ..module_utils._core.cluster.snapshot import Snapshot
from ..module_utils._core.errors import GridwardenError, PolicyError
from ..module_utils._core.gridengine.cell import CellOptions
from ..module_utils._core.gridengine.reader import ReadScope, read_snapshot
from ..module_utils._core.options import pick
from ..module_utils._core.passes.site import Site
from ..module_utils._core.store import snapshots
from ..module_utils._core.views.inventory import STATES, host_facts

_HOST_NAME = re.compile(r"\w[\w.#-]*")


class InventoryModule(BaseInventoryPlugin, Constructable):  # type: ignore[misc]
    NAME = "gridwarden.sge.cell"

    def verify_file(self, path: str) -> bool:
        return bool(super().verify_file(path)) and path.endswith((".yml", ".yaml"))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        written = self._read_config_data(path)
        try:
            _check_options(written, self.get_options())
            snapshot = self._snapshot(Path(path).parent)
            _check_names(snapshot)
        except (GridwardenError, OSError) as error:
            raise AnsibleParserError(str(error)) from None
        self._populate(snapshot)

    def _snapshot(self, folder: Path) -> Snapshot:
        if not self.get_option("src"):
            site = Site(pick(CellOptions, self.get_options()))
            return read_snapshot(site.engine, ReadScope(tasks=True, hostgroups=True), site.now())
        src = folder / Path(self.get_option("src")).expanduser()
        snapshot = snapshots.load_for_planning(src)  # in a filtered file, a busy host may look idle
        if not snapshot.instances:
            raise GridwardenError(f"{src} lists no queue instances, so it lacks the idle hosts. Save it with qstat -f.")
        return snapshot

    def _populate(self, snapshot: Snapshot) -> None:
        everyone = self.inventory.add_group(self.get_option("group_prefix"))
        groups = {
            "hostgroups": self._add_groups("hostgroup", snapshot.hostgroups),
            "queues": self._add_groups("queue", snapshot.queues),
            "states": self._add_groups("state", STATES),  # empty ones too, so that a play may name any
        }
        strict = self.get_option("strict")
        for host, facts in host_facts(snapshot).items():
            self.inventory.add_host(host, everyone)
            for fact, by_name in groups.items():
                for name in facts[fact]:
                    self.inventory.add_child(by_name[name], host)
            variables = {f"sge_{fact}": value for fact, value in facts.items()}
            for name, value in variables.items():
                self.inventory.set_variable(host, name, value)
            self._set_composite_vars(self.get_option("compose"), variables, host, strict=strict)
            self._add_host_to_composed_groups(self.get_option("groups"), variables, host, strict=strict)
            self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host, strict=strict)

    def _add_groups(self, kind: str, names: Iterable[str]) -> dict[str, str]:
        """`a.q` and `a-q` must not share a group, so the later one gets a further underscore."""
        groups: dict[str, str] = {}
        for name in sorted(names, key=lambda name: (not name.lstrip("@").isidentifier(), name)):
            group = re.sub(r"\W", "_", f"{self.get_option('group_prefix')}_{kind}_{name.removeprefix('@')}")
            while group in groups.values():
                group += "_"
            groups[name] = self.inventory.add_group(group)
        return groups


def _check_options(written: Iterable[str], options: dict[str, Any]) -> None:
    """Ansible passes over a misspelt option, and a play would then run on the hosts of another cell."""
    unknown = [name for name in written if name not in options]
    if unknown:
        raise PolicyError(f"Unknown option {unknown[0]}. The options are {', '.join(sorted(options))}.")
    if not options["group_prefix"].isidentifier():
        raise PolicyError("group_prefix must be letters, digits and underscores, and not begin with a digit.")


def _check_names(snapshot: Snapshot) -> None:
    """Grid Engine allows none of these, but a file may hold anything, and Ansible would run a template in it."""
    texts = (*snapshot.queues, *snapshot.hostgroups, *(item.state for item in snapshot.instances.values()))
    odd = [*(host for host in snapshot.hosts if not _HOST_NAME.fullmatch(host)), *(it for it in texts if "{" in it)]
    if odd:
        raise GridwardenError(f"{odd[0]!r:.80} is not a name that Grid Engine allows. Save the file again.")
