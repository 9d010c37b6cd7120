"""Small cells of 4-slot hosts, and their report without a playbook."""

from lxml import html

from plugins.filter.report_page import report_page
from plugins.module_utils._core.cluster.model import Host, Job, Part, QueueInstance, Task
from plugins.module_utils._core.cluster.snapshot import Snapshot
from plugins.module_utils._core.store import snapshots
from tests.lab.product import Product
from tests.unit.generated_cells import NOW


def task(job, host, queue="guest.q", slots=1, state="r", user="gus", ago=600):
    return Task(job, 0, NOW - ago, f"work{job}", user, state, slots, (Part(queue, host, slots),))


def crowd(host, first_job):
    """An overloaded host that has a suspended task too."""
    return [
        task(first_job + 1, host, "chem.q", 3, user="olga"),
        task(first_job + 2, host, slots=2),
        task(first_job + 3, host, state="s"),
    ]


def cell_of(tasks, time=NOW):
    hosts = {each.hosts[0] for each in tasks}
    instances = [QueueInstance(queue, host, 4, 0) for host in hosts for queue in ("chem.q", "guest.q")]
    machines, jobs = {host: Host(host, 4) for host in hosts}, {it.job: Job(it.job, described=True) for it in tasks}
    return Snapshot(time, tasks, [], {each.name: each for each in instances}, machines, jobs)


def result_of(folder, cell, **options):
    (folder / "cell.json").unlink(missing_ok=True)
    snapshots.save(cell, folder / "cell.json")
    options = {"preempt": {"priority_queues": ["chem.q"]}, **options}
    return Product().module("sge_report_info", src=folder / "cell.json", **options)


def page_of(folder, cell, **options):
    return report_page({"qmaster": result_of(folder, cell, **options)})


def words(element):
    return " ".join(element.text_content().split())


def rows(page, section):
    return [list(map(words, row)) for row in html.fromstring(page).find_class(section)[0].xpath(".//tbody/tr")]
