"""What a rule cost the guests and the owners."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass
class Score:
    suspensions: int = 0
    tasks_frozen: int = 0
    frozen_slot_seconds: int = 0
    longest_freeze_seconds: int = 0
    overload_slot_seconds: int = 0  # active slots above capacity, beside an owner
    overload_host_seconds: int = 0
    ended_frozen: int = 0
    requeues: int = 0
    lost_slot_seconds: int = 0
    kept_out: int = 0
    out_of_time: int = 0

    def add(self, other: Score) -> None:
        longest = max(self.longest_freeze_seconds, other.longest_freeze_seconds)
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)
        self.longest_freeze_seconds = longest
