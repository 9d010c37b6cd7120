"""qstat XML of any size, written the way Son of Grid Engine writes it."""

RESOURCES = "".join(
    f'      <resource name="{name}" type="hl">{value}</resource>\n'
    for name, value in [("num_proc", 32), ("h_rt", "infinity"), *((f"value_{n}", "0.010000") for n in range(48))]
)


def row(job, state="r", slots=1, name="work", user="guest1", time="2027-01-02T03:04:05", **more):
    waiting = "q" in state
    fields = {
        "JB_job_number": job,
        "JAT_prio": "0.50000",
        "JB_name": name,
        "JB_owner": user,
        "state": state,
        "JB_submission_time" if waiting else "JAT_start_time": time,
        "slots": slots,
        **more,
    }
    body = "".join(f"        <{tag}>{value}</{tag}>\n" for tag, value in fields.items())
    return f'      <job_list state="{"pending" if waiting else "running"}">\n{body}      </job_list>\n'


def instance(name, used=0, rows="", total=32, more=""):
    counts = f"      <slots_used>{used}</slots_used>\n      <slots_total>{total}</slots_total>\n"
    return f"    <Queue-List>\n      <name>{name}</name>\n{counts}{more}{rows}    </Queue-List>\n"


def document(running="", pending=""):
    sections = f"  <queue_info>\n{running}  </queue_info>\n  <job_info>\n{pending}  </job_info>\n"
    return f"<?xml version='1.0'?>\n<job_info>\n{sections}</job_info>\n"


def full_cluster(hosts):
    """As from `qstat -F`: 32 guests and 10 pending jobs for each host, and an owner on every twentieth."""
    parts = []
    for host in range(hosts):
        guests = "".join(row(host * 100 + slot + 1, user=f"guest{host % 40}") for slot in range(32))
        owners = row(host * 100 + 50, slots=8, user="owner1") if host % 20 == 0 else ""
        parts.append(instance(f"guest.q@node{host}", 32, guests, more=RESOURCES))
        parts.append(instance(f"owner.q@node{host}", 8 * bool(owners), owners, more=RESOURCES))
    return document("".join(parts), "".join(row(10**8 + job, "qw") for job in range(hosts * 10)))
