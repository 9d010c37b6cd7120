"""gridwarden check"""

from __future__ import annotations

import argparse

from ...module_utils._core.cluster.units import counted
from ...module_utils._core.preflight.finding import ERROR
from ...module_utils._core.preflight.inspection import inspect
from .common import add_config, add_json, print_json, required_config, say
from .main import FAILED, OK


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    add_json(parser)
    parser.add_argument("--user", metavar="NAME", help="check this user's rights, in place of the caller's")


def run(arguments: argparse.Namespace) -> int:
    config = required_config(arguments)
    report = inspect(config.site(), config.preempt, config.dispatch, arguments.user)
    if arguments.json:
        print_json(report)
    else:
        for finding in report["findings"]:
            say(f"{finding['severity']}: {finding['message']}", f"  remedy: {finding['remedy']}")
        if not report["findings"]:
            say("Nothing stands in the policy's way.")
        if (guests := report["suspendable"]) and guests["guest_slots"]:
            slots = f"{guests['slots']:,} of {guests['guest_slots']:,} guest slots"
            say(f"Could be suspended now: {slots} ({guests['share']:.0%}).")
            for rest in guests["remainders"]:
                say(f"  Not {counted(rest['slots'], 'slot')}, such as {rest['example']}. {rest['remedy']}".rstrip())
        if report["wake_up"]:
            say(f"Wake-up: by {report['wake_up']['signal']}; {report['wake_up']['delay']}.")
    return FAILED if any(finding["severity"] == ERROR for finding in report["findings"]) else OK
