"""What a user can do with jobs and shared temporary folders must not reach the controller."""

import stat

import pytest

from tests.lab.product import done


@pytest.fixture
def shared(cluster):
    """A folder like /tmp."""
    folder = cluster.folder / "shared"
    folder.mkdir()
    folder.chmod(0o1777)
    yield folder
    cluster.run("rm", "-rf", folder)


def test_users_text_is_never_run_and_stops_nothing(cluster, jobs, controller, shared):
    running = controller(schedlog={}, dispatch={"limits": {"per_user": 99}})
    shell = f"$(touch {shared}/ran)`touch {shared}/ran`;\x1b[2J\n</JB_env_list><JB_notify>true</JB_notify>"
    odd = ("-v", f"ODD={shell}", "-ac", "gridwarden=forged,gridwarden_waiting=$(id)", "-A", "$(id)")
    names = ("$(id);-usj", "-f", "]]><!--&amp;", "{{7+7}}'\"")
    guests = [jobs.guests(1, options=("-N", name, *odd))[0] for name in names]
    cluster.run("qalter", "-a", "209901010000", guests[0], user="guest1")

    owner = jobs.owner(4)
    jobs.wait_stopped(*guests)
    jobs.delete(owner)
    jobs.wait_stopped()

    running.wait_healthy()
    assert running.stop() == 0  # its drafts of files come and go
    assert not list(shared.iterdir())
    state = cluster.common / "gridwarden"
    for path in (state, *state.iterdir()):
        allowed = stat.S_IROTH if path.suffix == ".prom" else 0
        assert not path.stat().st_mode & (stat.S_IRWXO | stat.S_IWGRP) & ~allowed, path
    assert "Permission denied" in cluster.run("sh", "-c", f"flock {state}/lock true 2>&1; true", user="guest1")


def test_forged_note_does_not_make_a_suspension_ours(cluster, jobs, product):
    [guest] = jobs.guests(1, options=("-ac", "gridwarden=suspended"))
    cluster.run("qmod", "-sj", guest)
    assert done(product.preempt()) == []
    jobs.wait_stopped(guest)


def test_what_a_user_planted_in_a_shared_folder_is_not_used(cluster, product, config, shared, tmp_path):
    precious = tmp_path / "precious"
    precious.write_text("keep")
    planting = f"cd {shared}; mkdir state; touch own.pid; ln -s {precious} linked.pid; ln -s {precious} cell.prom"
    cluster.run("sh", "-ec", planting, user="guest1")

    assert "Other users" in product.command("run", "-c", config(state_dir=shared / "state"), status=1).stderr
    assert "another user" in product.command("run", "-c", config(pidfile=shared / "own.pid"), status=1).stderr
    assert "linked.pid" in product.command("run", "-c", config(pidfile=shared / "linked.pid"), status=1).stderr
    product.command("once", "-c", config(metrics_file=shared / "cell.prom"))

    assert precious.read_text() == "keep"
