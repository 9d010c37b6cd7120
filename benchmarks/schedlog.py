"""The first schedule.last from a 1 GiB log, against Debian's process-scheduler-log."""

import subprocess
import time

from tests.lab.cluster import Cluster
from tests.lab.product import Product, build_archive, write_config
from tests.lab.sealed import child_of, wait_for

from .harness import Figure, peak_megabytes


def run():
    with Cluster.start(nodes=1, simulated=True) as cluster:
        cluster.set_scheduler(params="none")
        cluster.run("mount", "-t", "tmpfs", "tmpfs", "/run")  # for its pidfile
        log, last, product = cluster.common / "schedule", cluster.common / "schedule.last", Product(cluster)
        config = write_config(cluster.folder / "config.yml", sge_root=cluster.root, schedlog={})
        ours = product.argv(*build_archive(cluster.folder), "once", "-c", config)
        write_log(log, 2**23)
        small = peak_megabytes(*ours)
        write_log(log, 2**30)
        large = peak_megabytes(*ours)

        def first_publication(argv):
            last.unlink()
            started = time.perf_counter()
            with subprocess.Popen(argv, env=cluster.environment, stderr=subprocess.DEVNULL) as process:
                pid = child_of(process.pid)
                wait_for(last.exists, 120, every=0.002)
                seconds = time.perf_counter() - started
                subprocess.run(["kill", str(pid)], check=False, capture_output=True)
            return seconds, last.read_bytes()

        resident = [*ours[:-3], "run", "-c", config]
        (quick, our_file), (slow, their_file) = (
            min(first_publication(argv) for _ in range(3))
            for argv in (resident, cluster.command("process-scheduler-log"))
        )
        what = "First schedule.last from a 1 GiB log, from the start of `gridwarden run`"
        met = 10 * quick <= slow and our_file == their_file
        yield Figure(what, quick, "s", "process-scheduler-log", slow, "10 times sooner, identical", met)
        yield Figure("Its peak memory", large, "MB", "an 8 MiB log", small, "the same", large < 1.1 * small)


def write_log(path, size):
    line = b"%d:1:RUNNING:1798893753:2496073542:Q:guest.q@node%d.lab:slots:1.000000\n"
    body = b"".join(line % (job, job % 1000) for job in range(32_000))
    with path.open("wb") as log:
        for number in range(size // len(body) + 1):
            log.write(b"::::::::\n" + body + line % (10**6 + number, 1))
