"""The settings behind gridwarden_prepare_cell, and how each is read from and put into qconf's objects. No I/O."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping

from ..cluster.objects import (
    COMPLEXES,
    GLOBAL,
    HOST_CONFIGS,
    NONE,
    SCHEDULER,
    Attributes,
    entries,
)
from ..cluster.settings import Setting
from ..gridengine.run_facts import AGENT, QUICK_REPORT_TIME, reports_slowly
from .installation import LOAD_SENSOR

PARTS = ("notify", "process_groups", "extra_time", "agent", "wake_up", "log_level", "log_rotation", "load_report")

# With any server JSV, qalter may use only the switches that jsv_allowed_mod names.
EVERY_QALTER_SWITCH = (
    "a,A,ac,ar,b,binding,c_interval,c_occasion,ckpt,CMDARGS,CMDNAME,cwd,dl,e,h,hold_jid,hold_jid_ad,i,j,js,l_hard,"
    "l_soft,m,M,masterq,N,notify,o,p,P,pe_max,pe_min,pe_name,q_hard,q_soft,r,R,S,shell,t,tc,v,w,global_l_hard,"
    "global_l_soft,global_q_hard,global_q_soft,master_l_hard,master_q_hard,slave_l_hard,slave_q_hard"
)
_COMPLEX_COLUMNS = ("shortcut", "type", "relop", "requestable", "consumable", "default", "urgency")
_EVER_SET = {
    ("execd_params", "NOTIFY_SUSP"), ("execd_params", "ENABLE_ADDGRP_KILL"), ("load_sensor", str(LOAD_SENSOR)),
    ("jsv_url", ""), ("jsv_allowed_mod", ""), ("loglevel", ""), ("params", "MONITOR"), ("max_reservation", ""),
    ("load_report_time", ""),
}  # fmt: skip

Objects = Mapping[tuple[str, str], Attributes]  # by kind and name


def missing(cell: Objects, parts: Collection[str], jsv_url: str) -> list[Setting]:
    """What `parts` call for and the cell does not have, each with the value that it has now."""
    wanted = (setting for setting in _wanted(cell, jsv_url) if setting.part in parts)
    return [setting._replace(before=value_of(cell, setting)) for setting in wanted if not is_in_force(cell, setting)]


def _wanted(cell: Objects, jsv_url: str) -> Iterator[Setting]:
    configuration, scheduler = cell[GLOBAL, ""], cell[SCHEDULER, ""]
    if (COMPLEXES, AGENT) not in cell:
        yield Setting("agent", COMPLEXES, AGENT, "", "", f"{AGENT} INT == YES NO 0 0")
    for (kind, name), attributes in cell.items():
        # An attribute of a host's own configuration hides the whole of the global one.
        if kind == GLOBAL or (kind == HOST_CONFIGS and "execd_params" in attributes):
            yield Setting("notify", kind, name, "execd_params", "NOTIFY_SUSP", "none")
            yield Setting("process_groups", kind, name, "execd_params", "ENABLE_ADDGRP_KILL", "true")
        if kind == GLOBAL or (kind == HOST_CONFIGS and "load_sensor" in attributes):
            yield Setting("agent", kind, name, "load_sensor", str(LOAD_SENSOR), str(LOAD_SENSOR))
        if reports_slowly(attributes):
            yield Setting("load_report", kind, name, "load_report_time", "", f"00:00:{QUICK_REPORT_TIME:02}")
    yield Setting("extra_time", GLOBAL, "", "jsv_url", "", jsv_url)
    if not entries(configuration.get("jsv_url", NONE)):  # a site with a JSV has chosen what qalter may do
        yield Setting("extra_time", GLOBAL, "", "jsv_allowed_mod", "", EVERY_QALTER_SWITCH)
    yield Setting("log_level", GLOBAL, "", "loglevel", "", "log_info")
    yield Setting("wake_up", SCHEDULER, "", "params", "MONITOR", "1")
    if scheduler["max_reservation"] == "0":  # the schedule log names no job until it is above 0
        yield Setting("wake_up", SCHEDULER, "", "max_reservation", "", "1")


def value_of(cell: Objects, setting: Setting) -> str | None:
    return setting.value_in(cell.get((setting.kind, setting.name)))


def is_known(setting: Setting) -> bool:
    """The service's account can write the record, and must not have root set a prolog or the like through it."""
    return (setting.attribute, setting.key) in _EVER_SET or setting.place == (COMPLEXES, AGENT, "", "")


def is_in_force(cell: Objects, setting: Setting) -> bool:
    return setting.has_value(cell.get((setting.kind, setting.name)), setting.written)


def with_value(attributes: Attributes | None, setting: Setting, value: str | None) -> Attributes | None:
    """The object as it is with `value` in the setting's place. None takes the setting out."""
    if not setting.attribute:
        return dict(zip(_COMPLEX_COLUMNS, value.split())) if value else None
    return setting.put_into(attributes or {}, value)
