"""Every reason that dispatch gives.

No reason for waiting names another job or a position, so one new job changes no other job's note.
"""

from __future__ import annotations

from ..cluster.reasons import Reason

HELD = Reason("held", "it is held or waits for another job")
IN_ERROR = Reason("in_error", "it is in an error state")
LEAVING = Reason("leaving", "it is being deleted or was preempted")
POSTPONED = Reason("postponed", "its start time (-a) has not come")
ADVANCE_RESERVATION = Reason("advance_reservation", "it waits for its advance reservation")
TASK_LIMIT = Reason("task_limit", "it is at its own limit of running tasks (-tc)")
SITE_QUOTA = Reason("site_quota", "its user is at one of the site's resource quotas")
EVADES_LIMITS = Reason(
    "evades_limits", "it requests gridwarden_jobs; that counter is for the run limits and must not be requested"
)

NEVER_SLOTS = Reason("never_slots", "it can never run: the queues that it may use do not have that many slots")
NEVER_RESOURCES = Reason(
    "never_resources", "it can never run: no host that it may use has that much memory or other resource"
)
NO_QUEUE = Reason("no_queue", "no queue admits it with these requests")
NO_MATCH = Reason("no_match", "the hosts that now match its other requests (-l) cannot hold it")
QUEUES_DOWN = Reason("queues_down", "the queue instances that could take it are down or closed")

DEDICATED_NOW = Reason("dedicated_now", "dedicated time is on")
DEDICATED_LATER = Reason("dedicated_later", "its queue runs only in dedicated time")
CROSSES_WINDOW = Reason(
    "crosses_window", "it could run across the edge of dedicated time; a shorter h_rt may let it start"
)

READY = Reason("ready", "it has room and starts at the scheduler's next run")
NO_SLOTS = Reason("no_slots", "its slots are not free yet")
NO_RESOURCES = Reason("no_resources", "its memory or another resource is not free yet")
ROOM_UNKNOWN = Reason("room_unknown", "it waits its turn; this file does not show the free slots")
STARVING = Reason("starving", "it is starving: it goes first when its room is free")
ROOM_KEPT = Reason("room_kept", "room is being kept for a job that has waited longer")
BEHIND = Reason("behind", "strict FIFO: a job ahead of it in {queue} cannot start yet")
AT_LIMIT = {
    scope: Reason(f"{scope}_limit", whose + " limit of {most} running jobs in {where} is reached")
    for scope, whose in {"total": "the", "per_user": "its user's", "per_group": "its group's"}.items()
}

# Why something is done.
ITS_PLACE = Reason("its_place", "its place under {order} in {period} time")
NEEDS_NO_PLACE = Reason("needs_no_place", "it needs no place in the order")
HOLD_ENDED = Reason("hold_ended", "nothing calls for our hold any more")
NO_LONGER_STARVING = Reason("no_longer_starving", "it is no longer starving")
KEEPS_ROOM = Reason("keeps_room", "it keeps room for the starving job")
FIRST_JOB_WAITS = Reason("first_job_waits", "a queue's first job cannot start yet")
ENFORCES_LIMIT = Reason("enforces_limit", "it enforces a limit on running jobs")
COUNTS_JOBS = Reason("counts_jobs", "it counts running jobs for the limits")
WINDOW_AHEAD = Reason("window_ahead", "dedicated time lies ahead")
TICKETS_MUST_DECIDE = Reason("tickets_must_decide", "override tickets must decide the order")
MUST_LOOK_AHEAD = Reason("must_look_ahead", "the scheduler must look ahead to dedicated time")
