"""Every reason that preemption gives."""

from __future__ import annotations

from ..cluster.reasons import Reason

# Why a guest is spared.
UNDESCRIBED = Reason("undescribed", "the qmaster did not describe it")
STUCK_IN_TRANSFER = Reason("stuck_in_transfer", "it is stuck in transfer")
BEING_DELETED = Reason("being_deleted", "it is being deleted")
UNREACHABLE = Reason("unreachable", "its host is unreachable")
INTERACTIVE = Reason("interactive", "it is interactive")
ADVANCE_RESERVATION = Reason("advance_reservation", "it runs in an advance reservation, whose end would kill it")
EXEMPT_USER = Reason("exempt_user", "its user is exempt", "exempt_users")
EXEMPT_PROJECT = Reason("exempt_project", "its project is exempt", "exempt_projects")
NOTIFY = Reason(
    "notify",
    "suspension can kill a -notify job, unless it is known to have started under NOTIFY_SUSP=none in execd_params",
    "suspend_notify_jobs",
)
MIGRATES = Reason("migrates", "suspension would end and migrate it", "suspend_migrating_jobs")
SUSPEND_METHOD = Reason("suspend_method", "its queue has its own suspend_method", "suspend_with_queue_method")
MULTI_HOST = Reason(
    "multi_host",
    "it spans several hosts, and suspension stops all of it only if each has the node agent",
    "suspend_multi_host_jobs",
)
LOOSE = Reason(
    "loose",
    "it spans several hosts, and the node agent finds all of it only if its parallel environment has control_slaves",
    "suspend_multi_host_jobs",
)
NO_EXTRA_TIME = Reason(
    "no_extra_time",
    "its time limit of {limit} s would run on, and gridwarden's JSV added no extra time to it",
    "h_rt_frozen_share",
)
NEAR_LIMIT = Reason("near_limit", "it is near the end of its h_rt of {limit} s", "h_rt_final_share")
NO_TIME_TO_SPARE = Reason("no_time_to_spare", "its h_rt of {limit} s has no time left to spare", "h_rt_frozen_share")

# Why a task in state s is not known to have stopped.
USES_CPU = Reason("uses_cpu", "its processor time grew while it was suspended, which the node agent would prevent")
SUB_TASKS = Reason("sub_tasks", "any qrsh -inherit tasks of it run on, since there is no node agent on {hosts}")
PTY = Reason("pty", "a -pty job runs on, since there is no node agent on {hosts}")
MAIN_GROUP_ONLY = Reason("main_group_only", "with ENABLE_ADDGRP_KILL=false, only its own process group stops")
NOTIFIED = Reason("notified", "a -notify job runs on for {seconds} s, which NOTIFY_SUSP=none in execd_params prevents")
ESCAPES = Reason("escapes", "{user}, or an operator, keeps resuming it")

# Why a guest is not requeued.
NOT_RERUNNABLE = Reason("not_rerunnable", "it is not rerunnable")
REQUEUE_REFUSED = Reason("requeue_refused", "Grid Engine has refused to requeue it")
WOULD_HANG = Reason("would_hang", "it has or may have qrsh -inherit tasks, which can hang it when it starts again")
NOT_REQUEUED_ACROSS_HOSTS = Reason("not_requeued_across_hosts", "it spans several hosts", "requeue_multi_host_jobs")
SUSPENDED_BY_OTHERS = Reason("suspended_by_others", "a person or its queue has suspended it")
IN_TRANSFER = Reason("in_transfer", "it is still being started")

# What would let a blocked owner in.
REQUEUE_DUE = Reason("requeue_due", "job {guests} is requeued for it")
REQUEUE_IS_OFF = Reason(
    "requeue_is_off", "requeue_for_pending_owners would requeue job {guests} for it", "requeue_for_pending_owners"
)
GUEST_MUST_END = Reason("guest_must_end", "job {job} of {user} must end first, and is not requeued because {why}")
ROOM_NOT_TAKEN = Reason("room_not_taken", "it did not take the room that was made for it, so no more is requeued")

# Why other guests go first.
JUST_STARTED = Reason("just_started", "it is in its first {seconds} s", "min_run_time")
SUSPENDED_OFTEN = Reason("suspended_often", "it has reached max_suspensions ({times})", "max_suspensions")
SUSPENDED_LONG = Reason("suspended_long", "it has reached max_frozen_time ({seconds} s)", "max_frozen_time")

# Why something is done.
OWNER = Reason("owner", "job {job} of {user}, in {queue}")
OWNERS = Reason("owners", "{newest}, and {more} more")
MAKES_ROOM = Reason("makes_room", "{host} has {load} slots active and room for {capacity}; makes room for {owners}")
FITS = Reason("fits", "it fits beside the owners on {hosts}")
REPLACED = Reason("replaced", "its slots are not needed on {hosts}, and were not known to be free: {why}")
STOPPING = Reason("stopping", "the controller is stopping, and its time limit would run on")
NO_OWNER = Reason("no_owner", "no owner above it is active on {hosts}")
LEFT_POLICY = Reason("left_policy", "its queue is no longer one that the policy preempts")
NO_ROOM_TO_RESUME = Reason("no_room_to_resume", "{why}, and {host} has no room for it", "requeue_at_h_rt_share")
SPANS_HOSTS = Reason("spans_hosts", "it spans several hosts, and its slots on {host} are needed for {owners}")
SUSPENDED_TOO_LONG = Reason("suspended_too_long", "it has been suspended for {seconds} s or more")
OWNER_PENDING = Reason("owner_pending", "job {job} of {user} is pending for want of {lacking}")
KEEPS_ROOM = Reason("keeps_room", "keeps the room that a requeue freed on {host} for job {job}")
KEEPS_SHARED = Reason("keeps_shared", "keeps what a requeue freed in the cell for a pending owner")
OWNERS_FILL = Reason("owners_fill", "owners fill {host}")
GUESTS_WAIT = Reason("guests_wait", "suspended guests wait for {host}")
ROOM_AGAIN = Reason("room_again", "its host has room for guests again")
RELEASED = Reason("released", "preemption is released or switched off")

# Why a host stays overloaded.
SPARED = Reason("spared", "job {job} is spared: {why}")
PROTECTED = Reason("protected", "job {job} is protected for up to {seconds} s: {why}", "protection_wait")
RUNS_ON = Reason("runs_on", "job {job} is suspended, but is not known to have stopped: {why}")
STARTING = Reason("starting", "waiting for job {job}, which is still being started")
NO_GUESTS = Reason("no_guests", "owners and tasks outside the guest queues alone hold {slots} slots")
ESCAPE_ALARM = Reason(
    "escape_alarm",
    "Job {job} of {user} keeps being resumed while an owner needs its slots. "
    "Ask {user} not to run qmod -usj on it, or delete it.",
)
BRAKE = Reason(
    "brake",
    "The brake is on: this pass would stop {slots} of the cluster's {size} slots, more than brake_share ({share:g}). "
    "Check the policy, or raise brake_share.",
    "brake_share",
)
