"""The controller's YAML file. A section that is absent is switched off."""

from __future__ import annotations

import difflib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from ...module_utils._core.dispatch.policy import DispatchPolicy
from ...module_utils._core.errors import GridwardenError, PolicyError
from ...module_utils._core.gridengine.cell import CellOptions
from ...module_utils._core.options import build, declared, option
from ...module_utils._core.passes.schedlog import SchedlogOptions
from ...module_utils._core.passes.site import Site
from ...module_utils._core.preempt.policy import PreemptPolicy
from ...module_utils._core.store.files import read_chunks
from ...module_utils._core.store.folder import StateOptions

MAX_BYTES = 2**20
MAX_VALUES = 50_000
_POLICIES = ("preempt", "dispatch")
SECTIONS = (*_POLICIES, "schedlog")


@dataclass(frozen=True)
class Config(StateOptions, CellOptions):
    pidfile: str | None = option("path", "The controller's pidfile. By default it has none.")
    metrics_file: str | None = option(
        "path", "The file for Prometheus metrics. By default it is metrics.HOST.prom in the state folder."
    )
    shadow: bool = option("bool", "Only record in the journal what would be done.", False)
    poll_interval: float = option(
        "duration", "The time between passes when nothing wakes the controller.", 2.0, minimum=0.1, maximum=3600
    )
    dispatch_interval: float = option(
        "duration", "The time between passes of dispatch.", 10.0, minimum=0.1, maximum=3600
    )
    preempt: PreemptPolicy | None = option(PreemptPolicy, "The options of sge_preempt.")
    dispatch: DispatchPolicy | None = option(
        DispatchPolicy, "The options of sge_dispatch. Its priority_queues are by default those of preempt."
    )
    schedlog: SchedlogOptions | None = option(
        SchedlogOptions, "The options of sge_schedlog. Give {} to publish the schedule log with the defaults."
    )

    def __post_init__(self) -> None:
        if self.dispatch and self.preempt and not self.dispatch.priority_queues:
            owners = tuple(queue for tier in self.preempt.tiers for queue in tier)
            object.__setattr__(self, "dispatch", replace(self.dispatch, priority_queues=owners))

    @property
    def policies(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _POLICIES}

    def site(self) -> Site:
        return Site(self, self.state_dir)


class _StrictLoader(yaml.SafeLoader):
    """Gives each value as it was typed. YAML's own rules would read 064 as 52, and a user called no as False."""

    yaml_constructors = yaml.SafeLoader.yaml_constructors | {
        f"tag:yaml.org,2002:{kind}": yaml.SafeLoader.construct_scalar for kind in ("bool", "int", "float", "timestamp")
    }

    def __init__(self, data: bytes) -> None:
        super().__init__(data)
        self._values = 0
        self._sizes: dict[Any, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        """An alias counts as all that it stands for, since a few of them can stand for billions of values."""
        before, is_alias = self._values, self.check_event(yaml.AliasEvent)
        node: Any = super().compose_node(parent, index)
        self._values += self._sizes.get(node, MAX_VALUES) if is_alias else 1 + len(node.value) // 100
        self._sizes[node] = self._values - before
        if self._values > MAX_VALUES:
            raise ValueError(f"with its aliases written out, it has more than the limit of {MAX_VALUES:,} values")
        return node

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """YAML lets the last of two equal keys win silently, which would drop half a policy."""
        seen = set()
        for key, _value in node.value if isinstance(node, yaml.MappingNode) else ():
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value) if isinstance(key, yaml.ScalarNode) else None)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(b"".join(read_chunks(path, MAX_BYTES)), _StrictLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise PolicyError(f"{path} is not valid YAML: {' '.join(str(error).split())[:400]}") from error
    except GridwardenError as error:
        raise PolicyError(str(error)) from error


def load(path: Path, place_only: bool = False) -> Config:
    """`place_only` takes the cell and the state folder alone, so that a fault in the rest does not matter."""
    values = read_yaml(path)
    if not values:
        raise PolicyError(f"{path} is empty. It needs at least one of the sections {', '.join(SECTIONS)}, or sge_root.")
    if isinstance(values, dict):  # a section that is named is on, even with nothing under it
        values = {key: {} if key in SECTIONS and value is None else value for key, value in values.items()}
        if place_only:  # a misspelt state_dir stays an error, or a release would look in the wrong folder
            place = [*declared(CellOptions), *declared(StateOptions)]
            values = {key: values[key] for key in values if difflib.get_close_matches(str(key).lower(), place)}
    try:
        config = build(Config, values)
        for name in ("sge_root", "state_dir", "pidfile", "metrics_file"):
            if not (getattr(config, name) or "/").startswith("/"):
                raise PolicyError(
                    f"{name} must be an absolute path, since a service and a shell start in different folders."
                )
    except PolicyError as error:
        raise PolicyError(f"{path}: {error}") from error
    return config
