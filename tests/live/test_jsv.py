"""The JSV, run by a real qmaster."""

import re

from tests.lab.agents import install_jsv

SITE_JSV = """#!/bin/sh
while read -r command name value; do
    case "$command $name" in
    "START ") job= limits=; echo STARTED ;;
    "PARAM N") job=$value ;;
    "PARAM l_hard" | "PARAM global_l_hard") limits=$value ;;
    "BEGIN ")
        case "$job $limits" in
        crash*) exit 1 ;;
        short*) printf 'PARAM l_hard h_rt=30\\nPARAM ac site=yes\\nPARAM N renamed\\nRESULT STATE CORRECT\\n' ;;
        *h_rt=100) echo "RESULT STATE ACCEPT" ;;
        *) echo "RESULT STATE REJECT not here" ;;
        esac ;;
    "QUIT ") exit ;;
    esac
done
"""


def submit(cluster, *options, command=("true",), user="guest1"):
    return cluster.run("qsub", "-terse", "-h", "-b", "y", *options, *command, user=user).split()[0].split(".")[0]


def resubmit(cluster, job):
    return re.search(r"Your job (\d+)", cluster.run("qresub", "-h", "u", job, user="guest1"))[1]


def shown(cluster, job, names=("hard.resource_list", "context")):
    text = cluster.run("qstat", "-j", job)
    requests, *others = ((re.findall(rf"^{name}: +(.*)", text, re.MULTILINE) or [""])[0] for name in names)
    return ",".join(sorted(requests.split(","))), *others


def test_time_is_added_once_and_the_rest_is_kept(cluster):
    install_jsv(cluster)
    script = ("sh", "-c", "awk '\nBEGIN\nSTART\nBEGIN\n{}'")
    job = submit(cluster, "-l", "h_rt=1:0:0,s_rt=3000,h_vmem=1.5G", "-ac", "a=b c,e=f=g", command=script)
    expected = ("h_rt=7200,h_vmem=1.5G,s_rt=6000", "gridwarden_extra_time=h_rt:3600+3600/s_rt:3000+3000,a=b c,e=f=g")
    assert shown(cluster, job) == shown(cluster, resubmit(cluster, job)) == expected
    assert shown(cluster, submit(cluster, "-l", "h_rt=50", "-q", "owner.q")) == ("h_rt=50", "")
    assert shown(cluster, submit(cluster, "-ac", "gridwarden_extra_time=h_rt:1+9")) == ("", "")
    assert shown(cluster, submit(cluster, "-l", "h_rt=50", "-ac", "a=b  c")) == ("h_rt=50", "a=b  c")

    switches = "-a 203001010000;-A x;-ac a=b;-cwd;-e /tmp;-h u;-j y;-js 1;-l h_rt=40;-soft -l arch=x;-m e;-N n;-notify"
    for switch in f"{switches};-o /tmp;-p -1;-pe smp 2-3;-q guest.q;-r y;-R y;-v A=1".split(";"):
        cluster.run("qalter", *switch.split(), job)
    cluster.run("qalter", "-masterq", "guest.q", submit(cluster, "-pe", "smp", 2))
    assert shown(cluster, resubmit(cluster, job))[0] == "h_rt=80"


def test_the_same_queues_admit_a_job(cluster):
    cluster.set_queue("guest.q", h_rt="0:10:0,[node2.lab=0:5:0]")
    cluster.set_queue("owner.q", h_rt="0:1:0")
    cluster.set_host("node3.lab", "h_rt=450")
    cluster.load("-Arqs", "{\nname short\nenabled TRUE\nlimit users guest1 hosts node1.lab to h_rt=500\n}\n")
    install_jsv(cluster)

    def admitting(seconds):
        return cluster.run("qselect", "-l", f"h_rt={seconds}", check=False)

    for asked, given in ((20, 40), (40, 60), (60, 60), (200, 300), (400, 450), (460, 500), (550, 600), (700, 1400)):
        assert shown(cluster, submit(cluster, "-l", f"h_rt={asked}"))[0] == f"h_rt={given}"
        assert admitting(asked) == admitting(given)
    assert shown(cluster, submit(cluster, "-l", "h_rt=40", "-q", "guest.q"))[0] == "h_rt=80"


def test_a_sites_own_jsv_has_the_first_word(cluster):
    site = cluster.folder / "site-jsv"
    site.write_text(SITE_JSV)
    site.chmod(0o755)
    install_jsv(cluster, "--site-jsv", site)

    def refusal(*options):
        return cluster.run("sh", "-c", 'qsub -h -b y "$@" true 2>&1', "-", *options, user="guest1", check=False)

    assert "not here" in refusal("-l", "h_rt=101")
    assert "own JSV failed" in refusal("-N", "crash")
    job = submit(cluster, "-l", "h_rt=100")
    assert shown(cluster, resubmit(cluster, job)) == ("h_rt=200", "gridwarden_extra_time=h_rt:100+100")
    corrected = shown(cluster, submit(cluster, "-N", "short"), ("hard.resource_list", "context", "job_name"))
    assert corrected == ("h_rt=60", "gridwarden_extra_time=h_rt:30+30,site=yes", "renamed")


def test_as_a_client_jsv_and_when_it_fails(cluster):
    working = install_jsv(cluster)
    assert shown(cluster, submit(cluster, "-jsv", working, "-l", "h_rt=50", user=None))[0] == "h_rt=100"
    install_jsv(cluster, "--bin-dir", "/nonexistent")
    assert shown(cluster, submit(cluster, "-l", "h_rt=50")) == ("h_rt=50", "")
    assert "gridwarden added no extra time" in (cluster.folder / "spool/qmaster/messages").read_text()
    assert shown(cluster, submit(cluster, "-jsv", working, "-l", "h_rt=50", user=None))[0] == "h_rt=100"
