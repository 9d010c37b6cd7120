"""What a name or a value must look like. The qmaster judges the attributes that are not listed here."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import NamedTuple

from ..cluster import objects as kinds
from ..errors import PolicyError


class Form(NamedTuple):
    pattern: str
    words: str

    def check(self, text: str, where: str) -> str:
        """Returns a keyword in the letter case that qconf wants."""
        found = _spelled(self.pattern, text)
        if found is None:
            raise PolicyError(f"{where} must be {self.words}, not {text[:80]!r}.")
        return found


@lru_cache(maxsize=4096)  # a cell's hosts have mostly the same values
def _spelled(pattern: str, text: str) -> str | None:
    if not re.fullmatch(pattern, text, re.IGNORECASE | re.ASCII):
        return None
    return next((word for word in pattern.split("|") if word.isidentifier() and word.lower() == text.lower()), text)


def one_of(choices: str) -> Form:
    return Form("|".join(map(re.escape, choices.split())), f"one of {', '.join(choices.split())}")


_DECIMAL = r"(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
_PLAIN = r"""[^\s/:'"\\\[\]{}|()@%,*?!=#;]"""
NAME = Form(rf"(?![-.]|(none|all|template)$){_PLAIN}{{1,512}}", "a plain name, and none of NONE, ALL and TEMPLATE")
GROUP = Form(f"@{_PLAIN}{{1,512}}", "a plain name that begins with @")
NAME_OR_GROUP = Form(rf"@?(?!-){_PLAIN}{{1,512}}", "a plain name or an @group")
OF_NAME = {kinds.HOSTGROUPS: GROUP, kinds.MANAGERS: NAME_OR_GROUP, kinds.OPERATORS: NAME_OR_GROUP}
COUNT = Form(r"\d{1,10}", "a whole number that is not negative")
INTEGER = Form(r"-?\d{1,10}", "a whole number")
NUMBER = Form(f"-?{_DECIMAL}", "a number")
AMOUNT = Form(rf"-?{_DECIMAL}[kmgt]?|0x[\da-f]+|INFINITY", "a number, a size such as 4G, or INFINITY")
TIME = Form(r"\d+|\d*:\d*:\d*|INFINITY", "seconds, h:m:s or INFINITY")
BOOLEAN = Form("true|false|0|1", "true or false")
TEXT = Form(r"[^#]*[^#\\]", "text with no # in it and no \\ at its end, which qconf would misread")
WORD = Form(r"[^\s,;#\\]+", "one word")
IDS = Form(r"\d+(\([^(),#]*\))?", "a number, or a number with ids such as 2(gpu0 gpu1)")
_LIST = r"[^\s,]+"
RULE = Form(
    rf"((name|users|projects|pes|queues|hosts) {_LIST}(,{_LIST})* )*to [^\s,=]+={_LIST}(,[^\s,=]+={_LIST})*",
    "a rule such as 'users {*} queues all.q to slots=64'",
)
_TYPES = "INT DOUBLE TIME MEMORY BOOL STRING CSTRING RESTRING HOST RSMAP"
OF_COMPLEX = {"INT": AMOUNT, "DOUBLE": AMOUNT, "MEMORY": AMOUNT, "TIME": TIME, "BOOL": BOOLEAN, "RSMAP": IDS}

_BY_KIND = {
    (kinds.COMPLEXES, "type"): one_of(_TYPES),
    (kinds.USERSETS, "type"): Form("(ACL|DEPT)( (ACL|DEPT))?", "ACL, DEPT or both"),
}
_BY_ATTRIBUTE = {
    "slots|seq_no|nsuspend|fshare|oticket|maxujobs|halftime|flush_.*_sec|weight_tickets_.*|min_[ug]id|finished_jobs|"
    "max_(reservation|functional_jobs_to_schedule|pending_tasks_per_job|aj_.*|u_jobs|jobs|advance_reservations)|"
    "auto_user_(oticket|fshare)": COUNT,
    "priority": INTEGER,
    "weight_.*|compensation_factor|urgency": NUMBER,
    "[sh]_(rt|cpu)|(suspend|min_cpu|schedule|reprioritize)_interval|notify|max_unheard|reschedule_unknown|"
    "default_duration|(load_adjustment_decay|load_report|auto_user_delete)_time": TIME,
    "[sh]_(fsize|data|stack|core|rss|vmem)": AMOUNT,
    "rerun|control_slaves|job_is_first_task|accounting_summary|ign_sreq_on_mhost|.*_forks_slaves|enabled|"
    "share_(override_tickets|functional_shares)|report_pjob_tickets|enforce_project|delegated_file_staging": BOOLEAN,
    "shortcut": NAME,
    "relop": one_of("== != < <= > >= EXCL"),
    "requestable": one_of("YES NO FORCED"),
    "consumable": one_of("YES NO JOB HOST"),
    "qtype": Form("NONE|(BATCH|INTERACTIVE)( (BATCH|INTERACTIVE))?", "BATCH, INTERACTIVE, both or null"),
    "initial_state": one_of("default enabled disabled"),
    "shell_start_mode": one_of("posix_compliant script_from_stdin unix_behavior"),
    "allocation_rule": Form(
        r"[1-9]\d*|(?-i:\$(pe_slots|fill_up|round_robin))", "a number, $pe_slots, $fill_up or $round_robin"
    ),
    "urgency_slots": Form(r"\d+|min|max|avg", "a number, min, max or avg"),
    "queue_sort_method": one_of("load seqno"),
    "schedd_job_info": Form("true|false|job_list .+|if_requested", "true or false"),
    "loglevel": one_of("log_err log_warning log_info"),
    "enforce_user": one_of("true false auto"),
    "gid_range": Form(r"none|\d+(-\d+)?(,\d+(-\d+)?)*", "ranges such as 20000-20100"),
    "when": Form("NONE|(?-i:[smxrn]+)", "some of the letters s, m, x and r"),
}  # fmt: skip


@cache
def form_of(kind: str, attribute: str) -> Form | None:
    general = (form for names, form in _BY_ATTRIBUTE.items() if re.fullmatch(names, attribute))
    return _BY_KIND.get((kind, attribute)) or next(general, None)
