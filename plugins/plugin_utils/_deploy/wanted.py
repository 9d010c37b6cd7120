"""What a role asks for, and the config file and the rights that follow from it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import yaml

from ...module_utils._core.deploy.settings import PARTS
from ...module_utils._core.errors import PolicyError
from ...module_utils._core.options import build, option
from .._controller.config import Config
from .._typed import as_typed

_HEADING = "# Written by a role of gridwarden.sge. The next deployment undoes changes made here.\n"
_WORDS_FOR_ON, _WORDS_FOR_OFF = ("true", "yes", "on", "1"), ("false", "no", "off", "0", "none", "")
_POLICY_KEYS = ("preempt", "dispatch", "shadow", "poll_interval", "dispatch_interval")


@dataclass(frozen=True)
class ServiceOptions:
    mode: str = option("str", "A resident service, or a timer.", "service", choices=("service", "timer"))
    timer_interval: int = option("duration", "Seconds from the end of one timer run to the next.", 15, minimum=1)
    health_timeout: int = option("duration", "Seconds to wait for a healthy pass after a change.", 60, minimum=0)
    user: str | None = option("str", "The account that it runs as.")
    uid: int | None = option("int", "The uid of that account, if it has to be created.")
    submit_host: bool = option("bool", "Make the host a submit host.", False)
    monitor: bool = option("bool", "Add MONITOR=1 to the scheduler's params.", False)
    publish_schedule: bool = option("bool", "Keep schedule.last current.", False)
    rotate_megabytes: int = option("int", "Rotate the schedule log when it is larger than this.", 0, minimum=0)
    rotate_keep: int = option("int", "How many rotated logs to keep.", 4, minimum=0)
    ignored_findings: tuple[str, ...] = option("list", "Ids of preflight findings to pass over.", ())
    prepare_cell: bool = option("bool", "Make the cell's settings.", False)
    prepare_skip: tuple[str, ...] = option("list", "The parts of that to leave out.", (), choices=PARTS)
    extra_time: float = option("float", "What the JSV adds to a limit, as a share of it.", 1.0, minimum=0)


@dataclass(frozen=True)
class NodeOptions:
    agent: bool = option("bool", "Run the agent. Without it, only the command is installed.", True)
    spool_dir: str | None = option("path", "The spool folder of the execd that the agent serves.")

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> NodeOptions:
        return build(cls, _plain(given))


@dataclass(frozen=True)
class Wanted:
    options: ServiceOptions
    config: dict[str, Any]  # the keys of the config file that do not depend on the host

    @classmethod
    def read(cls, given: Mapping[str, Any]) -> Wanted:
        """`given` has the ServiceOptions and, for the controller, `config`."""
        values = _plain(as_typed(given))
        config = _checked_policy(_plain(values.pop("config"))) if "config" in values else {}
        options = build(ServiceOptions, values)
        if options.prepare_cell and not config.get("preempt"):
            raise PolicyError(
                "gridwarden_prepare_cell prepares for preemption, so it needs gridwarden_priority_queues."
            )
        if options.publish_schedule:
            config["schedlog"] = {}
        config_text(config)
        return cls(options, config)

    @property
    def user(self) -> str | None:
        """None is the cell's admin user, who alone can write schedule.last."""
        return self.options.user or (None if self.options.publish_schedule else "gridwarden")

    @property
    def parts(self) -> list[str]:
        """The parts of the cell to prepare. The log needs rotating only if the role turns it on."""
        left_out = set(self.options.prepare_skip)
        if "wake_up" in left_out:
            left_out.add("log_rotation")
        preempt = build(Config, self.config).preempt
        if not (preempt and preempt.may_requeue):
            left_out.add("load_report")
        return [part for part in PARTS if self.options.prepare_cell and part not in left_out]

    def config_for(self, host: Mapping[str, Any]) -> str:
        place = {key: host[key] for key in ("sge_root", "sge_cell", "state_dir", "pidfile")}
        return config_text({**place, **self.config})

    def policy_over(self, deployed_config: str) -> str:
        """For a rollout. The other settings go with the unit file, which only a deployment changes."""
        return config_text({**yaml.safe_load(deployed_config), **{key: self.config.get(key) for key in _POLICY_KEYS}})

    def preview_over(self, deployed_config: str) -> str:
        """In shadow mode the controller undoes what it did and does nothing more, as it would with no policy."""
        without_policy = {"preempt": None, "dispatch": None} if self.config["shadow"] else {}
        return config_text({**yaml.safe_load(self.policy_over(deployed_config)), **without_policy})

    def as_deployed(self, deployed_config: str) -> Wanted:
        """What a rollout goes back to."""
        return replace(self, config=yaml.safe_load(deployed_config))

    def enrollment(self, code: Mapping[str, str], is_rollout: bool) -> dict[str, Any]:
        """Options for the module _enrollment. A rollout tells the JSV of the policy, and prepares no other parts."""
        config = build(Config, self.config)
        owners = [queue for tier in config.preempt.tiers for queue in tier] if config.preempt else []
        guests = config.preempt.guest_queues or () if config.preempt else ()
        asked = {
            **{key: code.get(key) for key in ("python", "archive")},
            "rights": _rights(config),
            "submit_host": self.options.submit_host,
            "monitor": self.options.monitor,
            "prepare": None if is_rollout else self.parts,
            "jsv_arguments": [
                f"--allowance={self.options.extra_time}",
                *(f"--priority-queue={queue}" for queue in owners),
                *(f"--guest-queue={queue}" for queue in guests),
            ],
        }
        return _plain(asked)


def config_text(settings: Mapping[str, Any]) -> str:
    """Checks the settings as the controller does. Equal settings give equal text."""
    values = _plain(settings)
    try:
        build(Config, values)
    except PolicyError as error:
        raise PolicyError(f"The policy is not valid: {error}") from None
    return _HEADING + yaml.safe_dump(values)


def _checked_policy(config: dict[str, Any]) -> dict[str, Any]:
    if not (config.get("preempt") or config.get("dispatch")):
        raise PolicyError("Set gridwarden_priority_queues to the list of the owners' queues.")
    # Ansible's bool filter takes any unknown word, even y, for false, and guests would then be suspended.
    shadow = str(config.get("shadow")).lower()
    if shadow not in _WORDS_FOR_ON + _WORDS_FOR_OFF:
        raise PolicyError("gridwarden_shadow must be true or false.")
    return {**{key: value for key, value in config.items() if value != {}}, "shadow": shadow in _WORDS_FOR_ON}


def _rights(config: Config) -> str | None:
    """Only a manager may change the configuration, as dispatch does, and as closing a host to guests does."""
    if config.dispatch or (config.preempt and config.preempt.may_shield):
        return "manager"
    return "operator" if config.preempt else None


def _plain(values: Mapping[str, Any]) -> dict[str, Any]:
    """Python's own types in place of Ansible's, with no nulls. A variable that is set to empty text is not given."""
    given = _without_nulls({name: value for name, value in values.items() if value != ""})
    return dict(json.loads(json.dumps(given, default=str)))


def _without_nulls(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return list(map(_without_nulls, value)) if isinstance(value, (list, tuple)) else value
