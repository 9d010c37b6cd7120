"""A job submission verifier that adds time to h_rt and s_rt, which run on while a guest is suspended.

This file is copied and run by itself, so it imports only the standard library.
"""

from __future__ import annotations

import argparse
import fcntl
import math
import os
import re
import select
import subprocess
import sys
import termios
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

VARIABLE = "gridwarden_extra_time"
LIMITS = ("h_rt", "s_rt")
_REFRESH_SECONDS, _STALE_SECONDS, _FIRST_READ_SECONDS = 10, 60, 2
_LONGEST_LIMIT = 10 * 365 * 86400  # Grid Engine adds a limit to a date, in 32 bits
_LONGEST_LINE = 9000  # the qmaster reads a JSV's line into 10,000 bytes
# In a JSV's answer, Grid Engine drops line breaks and spare spaces, and reads on past a quoted value's end.
_GARBLED = re.compile(r"""\n|  | $|=["'].*,""")
_TIME = r"\d[\d:.]*"


class Settings(NamedTuple):
    allowance: float = 1.0
    priority_queues: Sequence[str] = ()
    guest_queues: Sequence[str] = ()

    def is_guest_queue(self, queue: str) -> bool:
        return not _matches(queue, self.priority_queues) and _matches(queue, self.guest_queues or ["*"])


class Queue(NamedTuple):
    """`limits` holds every value, by name, against which any instance of the queue may match a request."""

    name: str
    limits: dict[str, list[int]]
    has_calendar: bool = False


def changes(job: dict[str, str], queues: Sequence[Queue], settings: Settings) -> dict[str, str]:
    """The parameters that give extra time to a job that has none."""
    requests = _pairs(job.get("l_hard", ""))
    asked = {name: _seconds(requests[name]) for name in LIMITS if re.fullmatch(_TIME, requests.get(name, ""))}
    possible = [queue for queue in queues if _may_go_to(queue.name, job)]
    # A job must end within its advance reservation. Open Cluster Scheduler's scopes can hold limits of their own.
    if not asked or job.get("ar", "0") != "0" or "master_l_hard" in job or "slave_l_hard" in job:
        return {}
    if not any(settings.is_guest_queue(queue.name) for queue in possible):
        return {}
    added = _extra_time(asked, possible, settings.allowance)
    record = "/".join(f"{name}:{asked[name]}+{added[name]}" for name in asked)
    return {
        "l_hard": _with(job["l_hard"], {name: str(asked[name] + added[name]) for name in asked}),
        "ac": ",".join(filter(None, (f"{VARIABLE}={record}", job.get("ac")))),
    }


def as_asked(job: dict[str, str]) -> dict[str, str]:
    """The parameters that take back extra time, which qresub copies."""
    record = _pairs(job.get("ac", "")).get(VARIABLE)
    if record is None:
        return {}
    requests = _pairs(job.get("l_hard", ""))
    asked = {
        name: seconds
        for name, seconds, added in re.findall(r"([hs]_rt):(\d{1,10})\+(\d{1,10})", record, re.ASCII)
        if requests.get(name) == str(int(seconds) + int(added))  # otherwise qalter has changed it
    }
    context = ",".join(entry for entry in job["ac"].split(",") if not entry.startswith(f"{VARIABLE}="))
    return {"ac": context, **({"l_hard": _with(job["l_hard"], asked)} if asked else {})}


def _extra_time(asked: dict[str, int], queues: Sequence[Queue], allowance: float) -> dict[str, int]:
    def room(limit: str, seconds: int) -> int:
        admitting = (value for queue in queues for value in queue.limits[limit] if value >= seconds)
        return max(min(admitting, default=_LONGEST_LIMIT) - seconds, 0)

    if any(queue.has_calendar for queue in queues):  # a longer job might not fit before the queue closes
        return dict.fromkeys(asked, 0)
    added = {name: min(int(seconds * allowance), room(name, seconds)) for name, seconds in asked.items()}
    if "s_rt" in asked:  # its warning must still come before the kill
        added["s_rt"] = min(added["s_rt"], added.get("h_rt", room("h_rt", asked["s_rt"]) // 2))
    return added


def _may_go_to(queue: str, job: dict[str, str]) -> bool:
    """Errs toward yes, which can only lessen the extra time."""
    if not job.get("q_hard"):
        return True
    patterns = [
        each.partition("@")[0] or "*" for each in f"{job['q_hard']},{job.get('masterq', '')}".split(",") if each
    ]
    return bool(re.search(r"[!|&(\\]", "".join(patterns))) or _matches(queue.lower(), map(str.lower, patterns))


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _pairs(text: str) -> dict[str, str]:
    return {name: value for name, _equals, value in (entry.partition("=") for entry in text.split(","))}


def _with(text: str, values: dict[str, str]) -> str:
    entries = ((entry, entry.partition("=")[0]) for entry in text.split(","))
    return ",".join(f"{name}={values[name]}" if name in values else entry for entry, name in entries)


def _seconds(text: str) -> int:
    """Grid Engine reads a leading zero as octal in plain seconds, but not in hours:minutes:seconds."""
    if ":" not in text:
        return int(text, 8) if re.fullmatch("0[0-7]+", text) else int(float(text))
    hours, minutes, seconds = (float(part or 0) for part in text.split(":"))
    return int(3600 * hours + 60 * minutes + seconds)


def parse_queues(queues: str, others: str) -> list[Queue]:
    """From `qconf -sq`, and from the text of the hosts' values and the quota sets, which count for every queue."""
    found = []
    for text in re.split(r"^qname\s+", queues.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        lines = {name: value for name, _space, value in (line.partition(" ") for line in text.splitlines())}
        limits = {}
        for name in LIMITS:
            own = [each.rpartition("=")[2] for each in re.split(r"[\s,\[\]]+", lines[name]) if each]
            elsewhere = re.findall(rf"\b{name}=([^\s,\]]+)", f"{lines['complex_values']} {others}")
            limits[name] = [_seconds(each) for each in own + elsewhere if each.upper() != "INFINITY"]
        calendars = re.sub(r"\[[^=]*=|\bNONE\b|[\s,\]]", "", lines["calendar"])
        found.append(Queue(text.split()[0], limits, bool(calendars)))
    return found


class QueueReader:
    """Reads in the background. The qmaster's thread that waits for a JSV cannot also answer that JSV's qconf."""

    def __init__(self, bin_dir: str) -> None:
        self._bin_dir = bin_dir
        self._latest: tuple[float, list[Queue]] = (-math.inf, [])
        self._failure = "the qmaster has not answered yet"
        self._tried = threading.Event()
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def queues(self) -> list[Queue]:
        self._tried.wait(_FIRST_READ_SECONDS)  # a JSV is started by its first job, and only that one waits
        self._tried.set()
        read_at, queues = self._latest
        if time.monotonic() - read_at > _STALE_SECONDS:
            raise RuntimeError(f"the queues' limits are not known: {self._failure}")
        return queues

    def _keep_reading(self) -> None:
        while True:
            try:
                started = time.monotonic()
                commands = (("qconf", "-sq", "*"), ("qhost", "-F", ",".join(LIMITS)), ("qconf", "-srqs"))
                queues, hosts, quotas = map(self._run, commands)
                self._latest = started, parse_queues(queues, hosts + quotas)
            except (OSError, ValueError, KeyError, subprocess.SubprocessError) as error:
                self._failure = str(error)
            self._tried.set()
            time.sleep(_REFRESH_SECONDS)

    def _run(self, command: Sequence[str]) -> str:
        done = subprocess.run(
            [os.path.join(self._bin_dir, command[0]), *command[1:]],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="latin-1",
            env={**os.environ, "SGE_SINGLE_LINE": "1", "LC_ALL": "C"},
            timeout=_STALE_SECONDS,
            check=False,
        )
        if done.returncode and "No resource quota set found" not in done.stderr:
            raise ValueError(f"{command[0]} said: {done.stderr or done.stdout}")
        return done.stdout


class SiteJsv:
    """The site's own JSV, since a cell can name only one. It has the first word on each job."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._process: subprocess.Popen[bytes] | None = None
        self._modified = 0

    def start(self) -> list[str]:
        """Returns what it said ahead of STARTED."""
        modified = os.stat(self._path).st_mtime_ns
        if not self._process or self._process.poll() is not None or modified != self._modified:
            self.quit()
            self._process = subprocess.Popen([self._path], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._modified = modified
        return self._ask(["START"], "STARTED")[:-1]

    def verify(self, lines: Sequence[str]) -> list[str]:
        return self._ask([*lines, "BEGIN"], "RESULT")

    def quit(self) -> None:
        if self._process:
            with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                self._process.communicate(b"QUIT\n", timeout=1)
            self._process.kill()
            self._process.wait()
            self._process = None

    def _ask(self, lines: Sequence[str], last: str) -> list[str]:
        if not (self._process and self._process.stdin and self._process.stdout):
            raise OSError("it is not running")
        self._process.stdin.write(_encode(lines))
        self._process.stdin.flush()
        answer = []
        for line in self._process.stdout:
            answer.append(line.decode("latin-1").rstrip("\n"))
            if answer[-1].startswith(last):
                return answer
            if answer[-1].startswith("ERROR"):
                raise OSError(answer[-1])
        raise OSError("it has ended")


class Verifier:
    def __init__(self, settings: Settings, reader: QueueReader, site: SiteJsv | None) -> None:
        self._settings, self._reader, self._site = settings, reader, site
        self._site_failure: OSError | None = None

    def start(self) -> list[str]:
        self._site_failure = None
        try:
            return [*(self._site.start() if self._site else ()), "STARTED"]
        except OSError as error:
            self._site_failure = error
            return ["STARTED"]

    def verify(self, lines: Sequence[str]) -> list[str]:
        job = _parameters(lines)
        undone = {} if _GARBLED.search(job.get("ac", "")) else as_asked(job)
        try:
            *answer, result = self._ask_site({**job, **undone}, lines)
        except OSError as error:  # as Grid Engine would, since the site's rules must not lapse
            return [f"RESULT STATE REJECT The site's own JSV failed: {self._site_failure or error}"]
        _result, state, message = [*re.sub(r"^RESULT\s+STATE", "RESULT", result).split(None, 2), "", ""][:3]
        if state not in ("ACCEPT", "CORRECT"):
            return [*answer, result]
        logged = [line for line in answer if line.startswith("LOG")]
        corrections = [line for line in answer if state == "CORRECT" and line not in logged]
        unchanged = [*answer, result]
        try:
            by_site = _parameters(corrections)
            ours = {**undone, **by_site}
            ours.update(changes({**job, **ours}, self._reader.queues(), self._settings))
            ours = {name: ours[name] for name in ("l_hard", "ac") if name in ours}
            if any(_GARBLED.search(value) or len(value) > _LONGEST_LINE for value in ours.values()):
                raise ValueError("its context or its requests cannot be sent back whole")
        except Exception as error:  # a job must never be lost for want of extra time
            return [f"LOG WARNING gridwarden added no extra time: {' '.join(str(error).split())[:500]}", *unchanged]
        if not ours:
            return unchanged
        modified = [f"PARAM {name} {value}".rstrip(" ") for name, value in ours.items()]
        return [*logged, *corrections, *modified, f"RESULT STATE CORRECT {message}".rstrip()]

    def _ask_site(self, job: dict[str, str], lines: Sequence[str]) -> list[str]:
        if not self._site:
            return ["RESULT STATE ACCEPT"]
        parameters = [
            f"PARAM {name} {value}".partition("\n")[0] for name, value in job.items() if value or name != "ac"
        ]
        try:
            return self._site.verify([*parameters, *(line for line in lines if line.startswith("ENV "))])
        except OSError:
            self._site.quit()
            raise


def _parameters(lines: Iterable[str]) -> dict[str, str]:
    """Grid Engine sends a value's line breaks as they are."""
    found: dict[str, str] = {}
    name = None
    for line in lines:
        if line.startswith("PARAM "):
            name, _space, value = line[len("PARAM ") :].partition(" ")
            found[name] = value
        elif line.startswith("ENV "):
            name = None
        elif name:
            found[name] += f"\n{line}"
    return found


def _encode(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode("latin-1", "replace")


def _say(lines: Iterable[str]) -> None:
    sys.stdout.buffer.write(_encode(lines))
    sys.stdout.buffer.flush()


def _messages() -> Iterator[list[str]]:
    """What Grid Engine sends before it waits for an answer: START, QUIT, or a job that ends in BEGIN.

    A job's own text may hold a line BEGIN, and an answer to that would be taken for the next job's. Grid Engine
    reads nothing until it has sent the whole job, so the job is whole once it has read a line that means nothing now.
    """
    data = b""
    while chunk := os.read(0, 65536):
        data += chunk
        if data.endswith(b"\nBEGIN\n"):
            _say(["SEND ENV"])
            pause = 0.0001
            while True:
                was_read = fcntl.ioctl(1, termios.FIONREAD, bytes(4)) == bytes(4)
                if select.select([0], [], [], 0 if was_read else pause)[0]:
                    if not (chunk := os.read(0, 65536)):
                        return
                    data += chunk
                elif was_read:
                    break
                pause = min(2 * pause, 0.001)
        elif data not in (b"START\n", b"QUIT\n"):
            continue
        yield data.decode("latin-1").split("\n")[:-1]
        data = b""


def main() -> None:
    parser = argparse.ArgumentParser(description="Add time to the h_rt and s_rt of jobs that may run as guests.")
    parser.add_argument("--bin-dir", default="", metavar="DIR", help="where qconf and qhost are, if not on PATH")
    parser.add_argument("--allowance", type=float, default=1.0, help="what to add, as a share of the request")
    parser.add_argument("--priority-queue", action="append", default=[], metavar="PATTERN")
    parser.add_argument("--guest-queue", action="append", default=[], metavar="PATTERN")
    parser.add_argument("--site-jsv", metavar="PATH", help="the site's own JSV")
    arguments = parser.parse_args()
    if not 0 <= arguments.allowance < math.inf:
        parser.error("--allowance must be a number that is 0 or more")
    site = SiteJsv(arguments.site_jsv) if arguments.site_jsv else None
    settings = Settings(arguments.allowance, arguments.priority_queue, arguments.guest_queue)
    verifier = Verifier(settings, QueueReader(arguments.bin_dir), site)
    for *lines, command in _messages():
        if command == "QUIT":
            break
        _say(verifier.start() if command == "START" else verifier.verify(lines))
    if site:
        site.quit()


if __name__ == "__main__":
    main()
