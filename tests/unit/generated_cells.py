"""Made-up cells of any size for the views: owners, guests, frozen tasks, overload and a few hosts that are down."""

import random
from dataclasses import replace

from plugins.module_utils._core.cluster.model import Host, Job, Part, Pending, QueueInstance, Task
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.preempt.ledger import Ledger, Suspension
from plugins.module_utils._core.store import journal, snapshots
from plugins.module_utils._core.store.folder import StateFolder
from plugins.module_utils._core.store.ledger import LedgerFile
from tests.lab.accounting import colon_line

NOW = 1_800_000_000
OWNER_QUEUES = ["physics.q", "chem.q"]
GUESTS = tuple(f"guest{number}" for number in range(1, 9))
OWNERS = {"physics.q": ("phys1", "phys2"), "chem.q": ("chem1",)}
NAMES = ("blastp", "mdrun", "montecarlo", "finetune", "relax_slab", "bootstrap")
# Each as it is written, and as it must be shown.
ODD_NAMES = {
    **{name: name for name in ("<script>alert(1)</script>", "{{7*7}}", "{%raw%}", "[bold red]x[/]", ":smile:")},
    '"><img src=x onerror=alert(1)>': '"><img src=x onerror=alert(1)>',
    "\x1b[2J\x1b]0;title\x07\x9b31m\u202e": "?[2J?]0;title??31m?",
}


def generated_cell(hosts, slots=16, seed=1, guests=GUESTS, sizes=(1, 1, 2, 4, 8), trouble=0.12):
    chance = random.Random(seed)
    tasks, instances, machines = [], {}, {}

    def fill(queue, host, users, wanted, state="r"):
        left = wanted
        while left:
            size = min(left, chance.choice(sizes))
            who, what = chance.choice(users), chance.choice(NAMES)
            start = NOW - chance.randrange(60, 40_000)
            tasks.append(Task(1000 + len(tasks), 0, start, what, who, state, size, (Part(queue, host, size),)))
            left -= size
        return wanted

    for number in range(1, hosts + 1):
        host, queue = f"rack{number:0{len(str(hosts))}}.cluster.example", OWNER_QUEUES[2 * number > hosts]
        fate = chance.random() / trouble
        owned = chance.choice((1, 2, 4)) * slots // 4 if fate < 1 or chance.random() < 0.25 else 0
        room = slots - owned
        active = room + slots // 4 if fate < 0.25 else room if fate < 1 else chance.choice((0, room // 2, room, room))
        frozen = owned if 0.25 <= fate < 0.93 else 0
        users = chance.sample(guests, min(len(guests), 3))
        used = fill("scavenge.q", host, users, active) + fill("scavenge.q", host, users, frozen, "s")
        fill(queue, host, OWNERS[queue], owned)
        state = "au" if 0.93 <= fate < 1 else ""
        for name, held in (("scavenge.q", used), (queue, owned)):
            instances[f"{name}@{host}"] = QueueInstance(name, host, slots, held, state=state)
        machines[host] = Host(host, slots, None if state else round((active + owned) * chance.uniform(0.9, 1), 2))
    jobs = {task.job: Job(task.job, described=True) for task in tasks}
    pending = []
    for at, user in enumerate(guests[:4]):
        number, count = 900 + at, hosts * (at + 1)
        pending.append(Pending(number, f"1-{count}:1", count, NOW - 600, NAMES[at], user, "qw", 2**at))
        jobs[number] = Job(number, queues=("scavenge.q",), described=True)
    return Snapshot(NOW, tasks, pending, instances, machines, jobs, {"@everything": frozenset(machines)})


def with_odd_names(snapshot):
    """For jobs and users alike."""
    odd = list(ODD_NAMES)

    def renamed(rows):
        return [row._replace(name=odd[at % len(odd)], user=odd[(at + 1) % len(odd)]) for at, row in enumerate(rows)]

    return replace(snapshot, tasks=renamed(snapshot.tasks), pending=renamed(snapshot.pending))


def save_accounting(snapshot, path, seed=1):
    """A run of an owner and one of a guest on each host, on each of the 50 days before the snapshot."""
    chance, lines = random.Random(seed), []
    for day in range(NOW // 86400 - 50, NOW // 86400):
        for each in (each for each in snapshot.instances.values() if each.queue in OWNERS):
            start = day * 86400
            handover = start + chance.randrange(600, 20_000 if day % 7 in (2, 3) else 70_000)  # less at weekends
            owner = {"user": OWNERS[each.queue][0], "submitted": start - chance.randrange(40)}
            lines.append(colon_line(len(lines) + 1, each.queue, each.host, start, handover, each.slots, **owner))
            end, guest = handover + (start + 86400 - handover) * 3 // 4, chance.choice((*GUESTS, "phys1", "chem1"))
            lines.append(colon_line(len(lines) + 1, "scavenge.q", each.host, handover, end, each.slots, user=guest))
    path.write_text("".join(lines))
    return str(path)


def save_cell(snapshot, folder, seed=1):
    """The snapshot, with a ledger, a week's journal and a schedule log. Returns the playbook's variables."""
    chance, state = random.Random(seed), StateFolder(folder / "state")
    state.create()
    snapshots.save(snapshot, folder / "cluster.json")
    suspensions = {}
    for task in (task for task in snapshot.tasks if task.suspended):
        owner = next(other for other in snapshot.tasks_on(task.hosts[0]) if other.parts[0].queue in OWNER_QUEUES)
        since = NOW - chance.randrange(30, 9000)
        suspensions[task.run] = Suspension(task.hosts, task.slots, task.user, since, "", (owner.id,), confirmed=True)
    LedgerFile(state, folder).save(Ledger(suspensions=suspensions))
    for time in range(NOW - 7 * 86400, NOW, 2000):
        task = chance.choice([task for task in snapshot.tasks[:60] if task.parts[0].queue not in OWNER_QUEUES])
        line = {"job": task.id, "user": task.user, "slots": task.slots, "hosts": task.hosts, "outcome": "done"}
        shared = {
            "shared_seconds": chance.choice((0, 0, 1, 1, 2)),
            "owner_users": [chance.choice(chance.choice(list(OWNERS.values())))],
        }
        lost = {"action": "requeue", "lost_slot_seconds": 5000} if chance.random() < 0.02 else {"action": "resume"}
        ended = {**line, **lost, "frozen_seconds": chance.randrange(60, 7200)}
        journal.append(state, time, [{**line, "action": "suspend", **shared}, ended])
    places = [name for name in snapshot.instances if name.startswith("scavenge.q")]
    bookings = [
        f"{row.job}:1:RESERVING:{NOW + 2400 * (at + 1)}:{lasts}:Q:{chance.choice(places)}:slots:{row.slots}.000000\n"
        for at, (row, lasts) in enumerate(zip(snapshot.pending, (3600, 14400, 1800, 2**32 - 1 - NOW), strict=False))
    ]
    bookings.append(f"0:0:RUNNING:{NOW + 14400}:3600:Q:{places[0]}:slots:4.000000\n")  # an advance reservation
    (folder / "schedule").write_text(f"::::::::\n{''.join(bookings)}::::::::\n")
    return {
        "gridwarden_src": str(folder / "cluster.json"),
        "gridwarden_state_dir": str(state.path),
        "gridwarden_report_schedule": str(folder / "schedule"),
        "gridwarden_priority_queues": OWNER_QUEUES,
    }
