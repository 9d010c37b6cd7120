"""Why a job waits. No text names another job or a position, so one new job changes no other job's note."""

from __future__ import annotations

HELD = "it is held or waits for another job"
IN_ERROR = "it is in an error state"
LEAVING = "it is being deleted or was preempted"
POSTPONED = "its start time (-a) has not come"
ADVANCE_RESERVATION = "it waits for its advance reservation"
TASK_LIMIT = "it is at its own limit of running tasks (-tc)"
SITE_QUOTA = "its user is at one of the site's resource quotas"
EVADES_LIMITS = "it requests gridwarden_jobs; that counter is for the run limits and must not be requested"

NEVER_SLOTS = "it can never run: the queues that it may use do not have that many slots"
NEVER_RESOURCES = "it can never run: no host that it may use has that much memory or other resource"
NO_QUEUE = "no queue admits it with these requests"
NO_MATCH = "the hosts that now match its other requests (-l) cannot hold it"
QUEUES_DOWN = "the queue instances that could take it are down or closed"

DEDICATED_NOW = "dedicated time is on"
DEDICATED_LATER = "its queue runs only in dedicated time"
CROSSES_WINDOW = "it could run across the edge of dedicated time; a shorter h_rt may let it start"

READY = "it has room and starts at the scheduler's next run"
NO_SLOTS = "its slots are not free yet"
NO_RESOURCES = "its memory or another resource is not free yet"
ROOM_UNKNOWN = "it waits its turn; this file does not show the free slots"
STARVING = "it is starving: it goes first when its room is free"
ROOM_KEPT = "room is being kept for a job that has waited longer"


def behind(queue: str) -> str:
    return f"strict FIFO: a job ahead of it in {queue} cannot start yet"


def at_limit(scope: str, queue: str, most: int) -> str:
    who = {"total": "the", "per_user": "its user's", "per_group": "its group's"}[scope]
    return f"{who} limit of {most} running jobs in {queue or 'the cell'} is reached"
