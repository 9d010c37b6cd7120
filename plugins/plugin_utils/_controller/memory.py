"""Keep the memory of a process that runs for months from creeping up."""

from __future__ import annotations

import ctypes
import gc
import math
import time

_TRIM_EVERY = 30


class Memory:
    def __init__(self) -> None:
        # Each pass leaves cycles, which by default build up to megabytes. Without the code, a full collection is cheap.
        gc.freeze()
        gc.set_threshold(*gc.get_threshold()[:2], 1)
        self._malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it
        self._trimmed_at = -math.inf

    def trim(self) -> None:
        """glibc keeps the gaps that parsing leaves in its heap, until it is asked to give them back."""
        if self._malloc_trim and time.monotonic() - self._trimmed_at > _TRIM_EVERY:
            self._malloc_trim(0)
            self._trimmed_at = time.monotonic()
