"""A fault in the policy must not keep guests suspended."""


def test_status_and_release_work_with_a_misspelt_policy(jobs, product, config, tmp_path):
    [guest] = jobs.guests(4)
    jobs.owner(1)
    product.command("enforce", "--config", config(state_dir=tmp_path / "state"))
    jobs.wait_stopped(guest)

    broken = config(state_dir=tmp_path / "state", preempt={"priority_queus": ["owner.q"]})
    assert product.json("status", "--config", broken, status=None)["suspended_tasks"] == 1
    assert "Did you mean priority_queues?" in product.command("release", "--config", broken).stderr
    jobs.wait_stopped()
