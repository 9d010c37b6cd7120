"""Replay a million accounting records of a busy shared cluster, and a real cluster's own beside its journal."""

import heapq
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from tests.lab.accounting import colon_line, flush_at_once, wait_accounted
from tests.lab.cluster import Cluster
from tests.lab.jobs import Jobs
from tests.lab.product import COMMAND, PROJECT, Controller, Product, write_config
from tests.lab.sealed import wait_for

from .harness import Figure, best_of, peak_megabytes

HOSTS, SLOTS, START = 200, 16, 1_700_000_000
POLICIES = {
    "default": {"priority_queues": ["owner.q"], "slots_per_host": SLOTS},
    "gentle": {"priority_queues": ["owner.q"], "slots_per_host": SLOTS, "min_run_time": 300, "max_suspensions": 3},
}


def workload(records: int, seed: int = 1) -> Iterator[str]:
    """Lines in order of end. Guests keep every host nearly full, and owners come in bursts."""
    chance = random.Random(seed)
    events = [(START + chance.randrange(3600), host, "guest.q", 0, "") for host in range(HOSTS) for _ in range(SLOTS)]
    events += [(START + chance.randrange(80_000), host, "owner.q", 0, "") for host in range(HOSTS)]
    heapq.heapify(events)
    used = {(host, queue): 0 for host in range(HOSTS) for queue in ("guest.q", "owner.q")}
    job = 0

    def submit(now, host, queue, sizes):
        nonlocal job
        slots = chance.choice(sizes)
        if used[host, queue] + slots > SLOTS:
            return False
        job += 1
        used[host, queue] += slots
        seconds = 1 + min(int(chance.lognormvariate(7, 1.2)), 86_000)
        limit = chance.choice([0, 14_400 if seconds < 7200 else 172_800])
        category = f"-q {queue}" + f" -l h_rt={limit},h_vmem=2G" * bool(limit)
        user = f"{queue[:5]}{chance.randrange(40)}"
        line = colon_line(job, queue, f"node{host}", now, now + seconds, slots, user=user, category=category)
        heapq.heappush(events, (now + seconds, host, queue, slots, line))
        return True

    while records:
        now, host, queue, slots, line = heapq.heappop(events)
        used[host, queue] -= slots
        if line:
            records -= 1
            yield line
        if queue == "guest.q":
            if line or not submit(now, host, queue, (1, 1, 1, 1, 1, 1, 2, 4)):
                heapq.heappush(events, (now + 1 + int(chance.expovariate(1 / 200)), host, queue, 0, ""))
        elif not line:
            for _ in range(chance.randint(1, 8)):
                submit(now, host, queue, (1, 1, 2, 4, 8))
            heapq.heappush(events, (now + 1 + int(chance.expovariate(1 / 30_000)), host, queue, 0, ""))


def replay(accounting: Path, policies: list[Path], *options: str) -> list:
    return [*COMMAND, "replay", accounting, *(f"--policy={path}" for path in policies), *options]


def measured(action):
    """What it returns, its seconds, and the processor seconds of the commands that it ran."""
    before = os.times()
    result = action()
    after = os.times()
    return result, after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4])


def split_lines(accounting: Path) -> None:
    with accounting.open() as lines:
        for line in lines:
            line.split(":")


def speed() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        small, large = Path(name, "small"), Path(name, "large")
        for path, records in ((small, 250_000), (large, 1_000_000)):
            with path.open("w") as file:
                file.writelines(workload(records))
        policies = [Path(name, f"{policy}.yml") for policy in POLICIES]
        for path, options in zip(policies, POLICIES.values(), strict=True):
            path.write_text(json.dumps({"preempt": options}))

        floor = ("splitting the file's lines in Python", best_of(2, lambda: split_lines(large)))
        memory, seconds, busy = measured(lambda: peak_megabytes(*replay(large, policies)))
        what = "Replay of 1,000,000 records under two policies and both baselines"
        yield Figure(what, seconds, "s", *floor)
        yield Figure("Processor time of that replay, in all its processes", busy)
        alone = replay(large, policies[:1], "--processes=1", "--json")
        output, seconds, _busy = measured(lambda: subprocess.check_output(alone, cwd=PROJECT))
        yield Figure(
            "The same under one policy, in one process",
            seconds,
            "s",
            *floor,
            "at most 20 times",
            seconds <= 20 * floor[1],
        )
        yield Figure("Suspensions in it", json.loads(output)["results"][2]["suspensions"], "suspensions")
        quarter = peak_megabytes(*replay(small, policies))
        what = "Memory of the largest process, for 1,000,000 records"
        yield Figure(what, memory, "MB", "250,000 records", quarter, "under 1.25 times", memory < 1.25 * quarter)


def closeness(seconds: int = 150, seed: int = 1) -> Iterator[Figure]:
    """Jobs of random sizes come and go by themselves on a real cluster, under the controller."""
    chance = random.Random(seed)
    with Cluster.start() as cluster:
        jobs, product = Jobs(cluster), Product(cluster)
        flush_at_once(cluster)
        preempt = {"priority_queues": ["owner.q"], "slots_per_host": 4}
        config = write_config(cluster.folder / "config.yml", sge_root=cluster.root, preempt=preempt)
        controller = Controller(product, config)
        try:
            controller.wait_healthy()
            numbers = []
            for _ in range(seconds // 3):
                numbers.append(jobs.submit("guest.q", slots=chance.choice([1, 1, 2]), seconds=chance.randint(10, 40)))
                if chance.random() < 0.5:
                    slots, length = chance.randint(1, 4), chance.randint(5, 20)
                    numbers.append(jobs.submit("owner.q", slots=slots, seconds=length, user="owner1"))
                time.sleep(3)
            wait_for(lambda: not jobs.states(), 600)
            wait_accounted(cluster, *numbers)
        finally:
            controller.stop()
        lines = [line for line in product.json("history", "--config", config) if line["outcome"] != "failed"]
        replayed = product.json("replay", "--config", config)["results"][2]
    suspensions = sum(line["action"] == "suspend" for line in lines)
    frozen = sum(line.get("frozen_seconds", 0) * line["slots"] for line in lines)
    what = f"Replay of {len(numbers)} jobs that ran on a real cluster"
    yield Figure(f"{what}: suspensions", replayed["suspensions"], "suspensions", "the journal", suspensions)
    yield Figure(f"{what}: time suspended", replayed["frozen_slot_seconds"], "slot-seconds", "the journal", frozen)


def run() -> Iterator[Figure]:
    yield from speed()
    yield from closeness()
