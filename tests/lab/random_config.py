"""Random configurations for a lab cell, in the many spellings that people use. Each names all that it refers to."""

from .installation import OCS


def random_config(chance):
    def any_of(*values):
        return chance.choice(values)

    def some(*values, least=0):
        return chance.sample(values, chance.randint(least, len(values)))

    def part(**attributes):
        return {name: attributes[name] for name in some(*attributes)}

    def hosts(least=0):
        return [any_of(name, f"{name}.lab", name.upper()) for name in some("node1", "node2", "node3", least=least)]

    def size():
        return any_of("1G", "1024M", 1073741824, "1.5g", "512K")

    def time():
        return any_of(172800, "48:00:00", "0:10:0", "600", "::30")

    def flag():
        return any_of(True, False, "TRUE", "false")

    def resources():
        values = part(h_vmem=size(), tokens=any_of(1, "2", None), cuda=any_of("1.1", "1.10"), fast=flag(), h_rt=time())
        return {any_of(name, {"tokens": "tk"}.get(name, name)): value for name, value in values.items()}

    def on_a_queue():
        return part(
            slots=any_of(0, 8, "64"),
            h_rt=any_of(time(), "infinity"),
            h_vmem=size(),
            rerun=flag(),
            priority=any_of(-5, 0, 19),
            qtype=any_of(None, ["batch"], "INTERACTIVE BATCH"),
            user_lists=any_of(None, some("red", "blue")),
            pe_list=some("smp", "threads"),
            projects=some("water"),
            calendar=any_of(None, "none", "nights"),
            ckpt_list=some("blcr"),
            owner_list=some("owner1", "guest1"),
            prolog=any_of(None, "root@/opt/prolog  $job_id a=b,c"),
            complex_values=any_of(None, resources(), resources()),
            load_thresholds=any_of(None, {"np_load_avg": any_of(1.5, "1.50")}, "mf=1G np_load_short=2"),
        )

    def queue():
        overrides = {host: any_of(None, on_a_queue(), on_a_queue()) for host in [*hosts(), *some("@left")]}
        return {**on_a_queue(), **part(hostlist=[*hosts(), *some("@left", "@right")], overrides=overrides)}

    def rule():
        filters = part(users=any_of("{*}", "guest1, @red", "!owner1"), hosts=any_of("{@left}", "node2,!node1", "{*}"))
        limits = ["slots=4", "tk=2, h_vmem=1G", *(["slots=$num_proc*2"] if "{" in filters.get("hosts", "") else ())]
        return " ".join([*map(" ".join, filters.items()), "to", any_of(*limits)])

    return {
        "complexes": {
            "tokens": {
                "type": "int",
                "shortcut": "tk",
                "consumable": any_of(True, "JOB"),
                **part(urgency=any_of(5, 0.5)),
            },
            **({"cards": {"type": "RSMAP", "consumable": "HOST"}} if OCS else {}),
            "cuda": {"type": "RESTRING", **part(requestable=any_of(True, "forced"))},
            "fast": {"type": "BOOL", **part(default=False)},
        },
        "usersets": {name: part(entries=some("owner1", "guest1", "@staff")) for name in ("red", "blue")},
        "projects": {"water": part(acl=some("red", "blue"), oticket=any_of(0, 7))},
        "users": {name: part(fshare=any_of(1, 100), default_project=any_of(None, "water")) for name in some("guest2")},
        "calendars": {
            "nights": part(week=any_of(None, "mon-fri=6-20 sat=off"), year=any_of(None, "1.1.2035,2.1.2035=off"))
        },
        "checkpoints": {
            "blcr": part(when=any_of("sx", "xs", "r"), signal=any_of(None, 12, "usr2"), ckpt_command="/bin/c -a")
        },
        "parallel_environments": {
            "threads": part(
                slots=any_of(0, 99),
                allocation_rule=any_of(2, "$fill_up"),
                control_slaves=flag(),
                xuser_lists=some("red", "blue"),
            )
        },
        "exec_hosts": {
            host: part(
                complex_values={**resources(), **part(slots=any_of(4, 99), **({"cards": "2(a b)"} if OCS else {}))},
                load_scaling=any_of(None, {"np_load_avg": 0.5}),
                usage_scaling=any_of(None, {"cpu": 2}),
                report_variables=some("cpu", "mf"),
                xuser_lists=some("red", "blue"),
            )
            for host in hosts()
        },
        "host_configs": {
            host: {"load_report_time": time(), **part(execd_params=part(KEEP_ACTIVE=flag()))} for host in hosts()
        },
        "hostgroups": {"@left": part(hostlist=hosts()), "@right": {"hostlist": [*hosts(), *some("@left")]}},
        "queues": {name: queue() for name in some("a.q", "b.q", least=1)},
        "quota_sets": {
            name: {
                "limit": [rule() for _ in range(any_of(1, 3))],
                **part(enabled=flag(), description=any_of(None, "A, b", "one")),
            }
            for name in some("first", "second")
        },
        "scheduler": part(
            weight_user=any_of(0.25, "0.1234567", 1),
            default_duration=time(),
            schedd_job_info=flag(),
            usage_weight_list={"cpu": 1, "mem": any_of(0, 0.5), "io": 0},
            job_load_adjustments=any_of(None, {"np_load_avg": 0.5}),
            params=part(PROFILE=any_of(False, None), duration_offset=any_of(60, "0:1:0")),
        ),
        "global": part(
            execd_params=part(NOTIFY_SUSP="none", ENABLE_ADDGRP_KILL=any_of(True, "", None)),
            login_shells=some("sh", "bash", least=1),
            xuser_lists=some("red", "blue"),
            max_unheard=any_of(300, "0:10:00"),
        ),
        "submit_hosts": ["qmaster", *hosts()],
        "admin_hosts": ["qmaster.lab", *hosts()],
        "operators": some("guest1", "guest2"),
        "managers": ["root", *some("warden")],
    }
