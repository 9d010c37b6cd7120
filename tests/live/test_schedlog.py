"""sge_schedlog on the log of a real scheduler."""

from tests.lab.sealed import wait_for


def test_reservation_is_returned_and_the_real_qsched_reads_our_file(cluster, jobs, product):
    [blocker] = jobs.guests(4, options=("-l", "h_rt=1000"))
    waiting = jobs.submit("guest.q@node1", "-R", "y", "-l", "h_rt=500", slots=3)

    result = wait_for(lambda: (found := product.module("sge_schedlog", include=["running"]))["reservations"] and found)

    [reservation], [running] = result["reservations"], result["running"]
    assert (reservation["job"], reservation["hosts"], reservation["slots"]) == (waiting, ["node1.lab"], 3)
    assert (running["job"], reservation["duration"]) == (blocker, 560)  # the scheduler adds a minute
    assert reservation["start"] == running["start"] + running["duration"]
    published = (cluster.common / "schedule.last").read_bytes()
    assert b"::::::::\n" + published + b"::::::::\n" in (cluster.common / "schedule").read_bytes()
    assert result["summary"]["records"] == published.count(b"\n")
    assert f"{waiting}.1" in cluster.run("qsched", "-u", "guest1").split()


def test_empty_interval_warns_only_for_max_reservation(cluster, product):
    def when_empty():
        return wait_for(lambda: not (found := product.module("sge_schedlog"))["summary"]["records"] and found)

    assert when_empty()["warnings"] == []
    assert (cluster.common / "schedule.last").read_bytes() == b""
    cluster.set_scheduler(max_reservation=0)
    assert "max_reservation" in when_empty()["warnings"][0]


def test_only_the_acting_qmaster_publishes(cluster, product, offline):
    (cluster.common / "act_qmaster").write_text("node2.lab\n")

    assert product.module("sge_schedlog")["standby"]
    assert offline.module("sge_schedlog", src=cluster.common / "schedule")["standby"]
    assert not (cluster.common / "schedule.last").exists()
