"""A descriptor for a process. Python has these calls only if it was built against a recent kernel's headers."""

from __future__ import annotations

import ctypes
import os

_OPEN, _SEND_SIGNAL = 434, 424  # the same on x86, Arm, POWER and RISC-V
_libc = ctypes.CDLL(None, use_errno=True)


def open_process(pid: int) -> int:
    return _call(_OPEN, pid, 0)


def send_signal(descriptor: int, number: int) -> None:
    _call(_SEND_SIGNAL, descriptor, number, 0, 0)


def _call(*arguments: int) -> int:
    result: int = _libc.syscall(*map(ctypes.c_long, arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
