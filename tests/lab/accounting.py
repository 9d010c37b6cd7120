"""Write accounting records as each dialect does, and wait for those of a lab cluster."""

import json

from .installation import ACCOUNTING
from .sealed import wait_for


def flush_at_once(cluster):
    """Also empties the file, which outlives a reset."""
    cluster.set_global(reporting_params="accounting=true flush_time=00:00:01 accounting_flush_time=00:00:00")
    marker = cluster.run("qsub", "-terse", "-b", "y", "-o", "/dev/null", "-j", "y", "/bin/true", user="guest1").strip()
    wait_accounted(cluster, marker)  # and so is all that was waiting to be written
    (cluster.common / ACCOUNTING).write_text("")


def wait_accounted(cluster, *numbers):
    def written():
        path = cluster.common / ACCOUNTING
        whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return set(numbers) <= set(map(_finished_job, whole_lines))

    wait_for(written, 90, f"the accounting records of {numbers}")


def _finished_job(line):
    """None for a comment, and for a task that was started through qrsh -inherit."""
    if line.startswith("{"):
        record = json.loads(line)
        return str(record["job_number"]) if record.get("pe_taskid", "NONE") == "NONE" else None
    row = line.split(":")
    return row[5] if len(row) == 45 and row[41] == "NONE" else None


def colon_line(job, queue, host, start, end, slots=1, univa=False, **others):
    values = {"user": "guest1", "name": "work", "task": 0, "failed": 0, "project": "NONE", "category": "", **others}
    scale, wallclock = (1000, f"{end - start}.000") if univa else (1, end - start)
    fields = [
        *(
            queue,
            host,
            "users",
            values["user"],
            values["name"],
            job,
            "sge",
            0,
            values.get("submitted", start) * scale,
            start * scale,
        ),
        *(end * scale, values["failed"], 0, wallclock, "0.004873", "0.000000", "4344.000000", *[0] * 14),
        *(values["project"], "defaultdepartment", "smp" if slots > 1 else "NONE", slots, values["task"], "0.004873"),
        *("0.000000", "0.000010", values["category"] or "NONE", "0.000000", values.get("pe_task", "NONE")),
        *("1847296.000000", values.get("arid", 0), 0),
        *(
            (
                "NONE",
                "NONE",
                0,
                0,
                "login1",
                "/home/u",
                values.get("command", "qsub -l h_rt=1\xff00\xff00 work"),
                wallclock,
                7,
            )
            * univa
        ),
    ]
    return ":".join(map(str, fields)) + "\n"


def json_line(job, queue, host, start, end, slots=1, **others):
    keys = {
        "user": "owner",
        "name": "job_name",
        "task": "task_number",
        "pe_task": "pe_taskid",
        "command": "submit_cmd_line",
    }
    record = {
        "job_number": job,
        "task_number": 0,
        "start_time": start * 10**6,
        "end_time": end * 10**6,
        "submission_time": others.pop("submitted", start) * 10**6,
        "owner": "guest1",
        "group": "users",
        "qname": queue,
        "hostname": host,
        "slots": slots,
        "job_name": "work",
        "failed": 0,
        **{keys.get(key, key): value for key, value in others.items()},
        "usage": {"rusage": {"ru_wallclock": end - start}, "eusage": {"cpu": 0.3}},
    }
    return json.dumps(record, separators=(",", ":")) + "\n"
