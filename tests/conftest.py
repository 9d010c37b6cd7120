import os

import pytest
from hypothesis import settings

from tests.lab.cluster import Cluster, why_unavailable
from tests.lab.installation import OCS
from tests.lab.jobs import Jobs
from tests.lab.product import Controller, Product, write_config

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("not_on_ocs"):
        if OCS:
            pytest.skip(f"Left out on Open Cluster Scheduler: {marker.args[0]}")


def require(reason):
    """Skip, saying why, if there is a reason to. In CI that is a failure."""
    if reason:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_cluster():
    require(why_unavailable())
    with Cluster.start() as cluster:
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    """Three real nodes of four slots, with no jobs and the usual configuration."""
    shared_cluster.reset()
    return shared_cluster


@pytest.fixture
def jobs(cluster):
    return Jobs(cluster)


@pytest.fixture
def product(cluster):
    return Product(cluster)


@pytest.fixture
def offline():
    """The product on a host that has no cell."""
    return Product()


@pytest.fixture
def config(cluster, tmp_path):
    """Writes the controller's config: `config(shadow=True)`, `config(preempt={...})`."""

    def write(**changes):
        usual = {"sge_root": cluster.root, "preempt": {"priority_queues": ["owner.q"], "slots_per_host": 4}}
        values = {key: value for key, value in {**usual, **changes}.items() if value is not None}
        return write_config(tmp_path / "config.yml", **values)

    return write


@pytest.fixture
def controller(product, config):
    """Starts the resident controller, with the same arguments as `config`."""
    started = []

    def start(using=product, **changes):
        started.append(Controller(using, config(**changes)))
        started[-1].wait_healthy()
        return started[-1]

    yield start
    for each in started:
        each.stop()
        assert "Traceback" not in each.log.read_text()
