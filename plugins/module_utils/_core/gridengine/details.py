"""Read `qstat -j -xml`, the only place that gives a job's type, -notify and -r."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from html import unescape

from ..cluster.model import BATCH, LOGIN, QRSH, Job, Task
from ..cluster.units import timestamp
from ..errors import GridwardenError
from .client import GridEngine, batches, failure
from .document import Element, parse, reading, says_job_is_gone, text_of

NOTE_PREFIX = "gridwarden"

_SOURCE = "qstat -j's reply"
_BATCH = 100  # each job brings its whole environment, and a reply has a size limit
_TYPE_QRSH, _TYPE_LOGIN = 0x08, 0x02 | 0x04 | 0x10  # JB_type: qrsh; qsh, qlogin and qrsh with no command
_TYPE_ARRAY = 0x80
_TYPE_IMMEDIATE = 0x01  # -now y: once requeued, it is deleted unless it can start at once
_CHECKPOINT_ON_SUSPEND = 0x04  # JB_checkpoint_attr: the occasion `x`
_CHECKPOINT_ON_REQUEUE = 0x10  # the occasion `r`, without which qmod -rj refuses a job that has checkpoints
_POSIX_PRIORITY_BASE = 1024
_LONGEST_NOTE = 4096  # far more than we write
_STATES = {"128": "r", "512": "t"}  # by JAT_status
_TASK_VALUES = re.compile(r"<(JB_type|JB_job_name|JB_owner|JAT_task_number|JAT_status|JAT_start_time)>([^<]*)")
_NEEDLESS = re.compile(rb"<(JB_env_list|JB_ja_tasks|JB_job_args|JB_binding|messages)>")


def read_details(engine: GridEngine, numbers: Iterable[int]) -> dict[int, Job]:
    """Jobs that have ended are left out."""
    return {number: job for reply in detail_replies(engine, numbers) for number, job in parse_details(reply).items()}


def detail_replies(engine: GridEngine, numbers: Iterable[int]) -> Iterator[bytes]:
    commands = [("qstat", "-xml", "-j", ",".join(map(str, batch))) for batch in batches(sorted(set(numbers)), _BATCH)]
    for call in engine.each(commands):
        reply = call.reply()
        said = reply.out or reply.err
        if reply.status and not says_job_is_gone(said):
            raise failure("qstat -j", reply)
        yield said


def tasks_in(reply: bytes) -> Iterator[Task]:
    """The dispatched tasks, in state r or t and with no slots: the reply tells neither suspensions nor hosts.

    They are found by pattern, since the usage of a large array takes long to parse. A user's text holds no `<`.
    """
    for text in reply.decode(errors="replace").split("<JB_job_number>")[1:]:
        found: dict[str, list[str]] = defaultdict(list)
        for tag, value in _TASK_VALUES.findall(text):
            found[tag].append(value)
        columns = found["JAT_task_number"], found["JAT_status"], found["JAT_start_time"]
        with suppress(ValueError):  # an odd job is left out
            job, [kind] = int(text.partition("<")[0]), found["JB_type"]
            name, user = (text_of(unescape(value)) for value in found["JB_job_name"] + found["JB_owner"])
            for index, status, start in zip(*columns) if len(set(map(len, columns))) == 1 else ():
                if status in _STATES:
                    number = int(index) if int(kind) & _TYPE_ARRAY else 0
                    yield Task(job, number, timestamp(start), name, user, _STATES[status], 0, ())


def parse_details(data: bytes) -> dict[int, Job]:
    if says_job_is_gone(data):
        return {}
    with reading(_SOURCE):
        # Some tags are not XML (`<job ids>`), so errors are passed over and a cut is looked for apart.
        root = parse(b"".join(_without_needless(data)), _SOURCE, "detailed_job_info", recover=True)
        if not data[-200:].rstrip().endswith(b"</detailed_job_info>"):
            raise GridwardenError(f"{_SOURCE} is cut short. Check the qmaster and try again.")
    jobs = []
    for number in root.iter("JB_job_number"):
        with suppress(KeyError, ValueError, TypeError):  # one odd job must not hide the others; it is then spared
            jobs.append(_job(number.getparent()))
    return {job.number: job for job in jobs}


def _without_needless(data: bytes) -> Iterator[bytes]:
    """Environments and task lists are most of the reply, and are where its odd bytes sit."""
    at = 0
    while found := _NEEDLESS.search(data, at):
        closing = b"</%s>" % found[1]
        end = data.find(closing, found.end())
        if end < 0:
            break
        yield data[at : found.start()]
        if found[1] == b"JB_ja_tasks" and data.find(b"<PET_id>", found.end(), end) >= 0:
            yield b"<sub_tasks/>"
        at = end + len(closing)
    yield data[at:]


def _binds_only_the_master(wrapper: Element) -> bool:
    """OCS keeps -masterq and `-scope master` beside what each slot asks for."""
    return bool(wrapper.getparent().findtext("JRS_scope") == "1")


def _job(element: Element) -> Job:
    values = {child.tag: child.text for child in element}
    requests, queues, notes = {}, [], {}
    # Wrapper tags differ between dialects and change after a qalter, so leaves are found by descent.
    for wrapper in element.iter("JB_hard_resource_list", "JRS_hard_resource_list"):
        for name in wrapper.iter("CE_name"):
            if name.text in ("h_rt", "s_rt") or not _binds_only_the_master(wrapper):
                requests[text_of(name.text)] = text_of(name.getparent().findtext("CE_stringval"))
    for wrapper in element.iter("JB_hard_queue_list", "JRS_hard_queue_list"):
        if not _binds_only_the_master(wrapper):
            queues += [text_of(name.text) for name in wrapper.iter("QR_name")]
    for wrapper in element.iterchildren("JB_context"):
        for name in wrapper.iter("VA_variable"):
            if (name.text or "").startswith(NOTE_PREFIX):
                notes[text_of(name.text)] = text_of(name.getparent().findtext("VA_value"))[:_LONGEST_NOTE]

    def number(tag: str) -> int:
        return int(values.get(tag) or 0)

    kind = int(values["JB_type"])
    is_refused = values.get("JB_checkpoint_name") and not number("JB_checkpoint_attr") & _CHECKPOINT_ON_REQUEUE
    return Job(
        number=int(values["JB_job_number"]),
        kind=LOGIN if kind & _TYPE_LOGIN else QRSH if kind & _TYPE_QRSH else BATCH,
        requests=requests,
        queues=tuple(queues),
        pe=text_of(values.get("JB_pe")),
        project=text_of(values.get("JB_project")),
        priority=int(values.get("JB_priority") or _POSIX_PRIORITY_BASE) - _POSIX_PRIORITY_BASE,
        override_tickets=number("JB_override_tickets"),
        described=True,
        group=text_of(values.get("JB_group")),
        notify=values.get("JB_notify") in ("true", "1"),
        migrates=bool(number("JB_checkpoint_attr") & _CHECKPOINT_ON_SUSPEND),
        rerun=False if kind & _TYPE_IMMEDIATE or is_refused else {1: True, 2: False}.get(number("JB_restart")),
        reserve=values.get("JB_reserve") in ("true", "1"),
        not_before=timestamp(values.get("JB_execution_time") or "0"),
        max_tasks=number("JB_ja_task_concurrency"),
        advance_reservation=number("JB_ar"),
        submitted=timestamp(values.get("JB_submission_time") or "0"),
        notes=notes,
        sub_tasks="sub_tasks" in values,
    )
