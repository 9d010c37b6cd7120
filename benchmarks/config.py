"""sge_config with nothing to change, on a real qmaster with 1,000 execution hosts."""

import json

from tests.lab.cluster import Cluster
from tests.lab.product import Product

from .harness import at_most, medians, timed

HOSTS = 1000
LOOPED = 20  # the loop takes a task's time for each host, so a part of it is timed and scaled


def run():
    with Cluster.start(nodes=HOSTS, slots=32, simulated=True) as cluster:
        product = Product(cluster)
        cluster.run("qconf", "-mattr", "exechost", "complex_values", "h_vmem=256G", *cluster.nodes)
        config = product.module("sge_config_info", kinds=["exec_hosts"])["config"]
        assert len(config["exec_hosts"]) > HOSTS

        def ours():
            assert not product.module("sge_config", config=config, state="replaced")["changed"]

        batched = [word for node in cluster.nodes for word in ("-se", node)]
        module, read = medians(5, ours, lambda: cluster.run("qconf", *batched))
        what = "sge_config with nothing to change, 1,000 execution hosts"
        yield at_most(2, what, module, "one batched qconf -se", read)

        def play(task):
            path = cluster.folder / "play.json"
            path.write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": [task]}]))
            return timed(lambda: product.playbook(path).check_returncode())

        qconf = f"{cluster.run('sh', '-c', 'command -v qconf').strip()} -se {{{{ item }}}}"
        environment = {name: value for name, value in cluster.environment.items() if name.startswith("SGE_")}
        task = play({"gridwarden.sge.sge_config": {"config": config, "state": "replaced"}})
        one, many = (
            play({"ansible.builtin.command": qconf, "loop": cluster.nodes[:count], "environment": environment})
            for count in (1, 1 + LOOPED)
        )
        loop = one + (many - one) / LOOPED * (HOSTS - 1)
        baseline = f"a loop of ansible.builtin.command that only reads, scaled from {LOOPED} hosts"
        yield at_most(0.5, f"{what}, as a playbook", task, baseline, loop)
