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
NOTIFY = Reason("notify", "suspension can kill a -notify job", "suspend_notify_jobs")
MIGRATES = Reason("migrates", "suspension would end and migrate it", "suspend_migrating_jobs")
SUSPEND_METHOD = Reason("suspend_method", "its queue has its own suspend_method", "suspend_with_queue_method")
MULTI_HOST = Reason(
    "multi_host", "it spans several hosts, and suspension would not stop all of it", "suspend_multi_host_jobs"
)
NEAR_LIMIT = Reason("near_limit", "it is near the end of its h_rt of {limit} s", "h_rt_final_share")
NO_TIME_TO_SPARE = Reason("no_time_to_spare", "its h_rt of {limit} s has no time left to spare", "h_rt_frozen_share")

# Why other guests go first.
JUST_STARTED = Reason("just_started", "it is in its first {seconds} s", "min_run_time")
SUSPENDED_OFTEN = Reason("suspended_often", "it has reached max_suspensions ({times})", "max_suspensions")
SUSPENDED_LONG = Reason("suspended_long", "it has reached max_frozen_time ({seconds} s)", "max_frozen_time")

# Why something is done.
OWNER = Reason("owner", "job {job} of {user}, in {queue}")
OWNERS = Reason("owners", "{newest}, and {more} more")
MAKES_ROOM = Reason("makes_room", "{host} has {load} slots active and room for {capacity}; makes room for {owners}")
FITS = Reason("fits", "it fits beside the owners on {hosts}")
NO_OWNER = Reason("no_owner", "no owner above it is active on {hosts}")
LEFT_POLICY = Reason("left_policy", "its queue is no longer one that the policy preempts")
NO_ROOM_TO_RESUME = Reason("no_room_to_resume", "{why}, and {host} has no room for it", "requeue_at_h_rt_share")
SPANS_HOSTS = Reason("spans_hosts", "it spans several hosts, and its slots on {host} are needed for {owners}")
SUSPENDED_TOO_LONG = Reason("suspended_too_long", "it has been suspended for {seconds} s or more")
OWNER_PENDING = Reason("owner_pending", "job {job} of {user} is pending for want of {lacking} on {host}")
RELEASED = Reason("released", "preemption is released or switched off")

# Why a host stays overloaded.
SPARED = Reason("spared", "job {job} is spared: {why}")
PROTECTED = Reason("protected", "job {job} is protected for up to {seconds} s: {why}", "protection_wait")
STARTING = Reason("starting", "waiting for job {job}, which is still being started (state t)")
NO_GUESTS = Reason("no_guests", "owners and tasks outside the guest queues alone hold {slots} slots")
BRAKE = Reason(
    "brake",
    "The brake is on: this pass would stop {slots} of the cluster's {size} slots, more than brake_share ({share:g}). "
    "Check the policy, or raise brake_share.",
    "brake_share",
)
