"""Read a task's state from the file that execd keeps for it under `jobs/`.

It is the one record of a suspension that every host of a job has, and that no user can write. Grid Engine packs it as
big-endian numbers and strings that end in a zero byte. Each list in it starts with the types of its fields.
"""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any, NamedTuple

_NUMBER, _TEXT, _LIST, _OBJECT, _HOST, _LONG_NUMBER = 3, 8, 9, 10, 12, 13
_SIZES = {1: 8, 2: 8, _NUMBER: 4, 6: 4, 11: 0, _LONG_NUMBER: 8}
_SUSPENDED, _DELETED = 0x100, 0x400

# The types of a task's first fields: number, status, start, end, hold, parallel environment, restarts, granted
# queues, granted resources (Open Cluster Scheduler only), master queue and state. Each follows its 4-byte id and flags.
_TASK_FIELDS = re.compile(
    rb"\0\0\0.(?:\0.{6}\x03){2}(?:\0.{6}[\x03\x0d]){2}\0.{6}\x03\0.{6}\x08\0.{6}\x03"
    rb"(?P<lists>(?:\0.{6}\x09){1,2})\0.{6}\x08\0.{6}\x03",
    re.DOTALL,
)


class _Layout(NamedTuple):
    counts_elements: bool  # otherwise a 1 comes before each element of a list, and a 0 after the last
    marks_changes: bool


_LAYOUTS = (
    _Layout(counts_elements=True, marks_changes=True),  # Son of Grid Engine
    _Layout(counts_elements=True, marks_changes=False),  # Open Cluster Scheduler 9.0
    _Layout(counts_elements=False, marks_changes=False),  # 9.1
)


def is_suspended(data: bytes, task: int) -> bool:
    """A deleted task is not, so that it can end. Raises ValueError for a format that is not known."""
    for found in _TASK_FIELDS.finditer(data):  # a template for new tasks may come first, with no queue
        for layout in _LAYOUTS:
            with suppress(ValueError, LookupError, RecursionError):
                reader = _Reader(data, found.start(), layout)
                types = reader.types()[: 9 + len(found["lists"]) // 8]
                if not layout.counts_elements:
                    reader.number()
                number, *_others, master_queue, state = fields = reader.element(types)
                if number.value == task and b"@" in master_queue.value:
                    suspended = state.value & _SUSPENDED or _is_queue_suspended(fields[7].value[0])
                    return bool(suspended) and not state.value & _DELETED
    raise ValueError("its format is not known")


class _Field(NamedTuple):
    type: int
    value: Any


def _is_queue_suspended(granted: list[_Field]) -> bool:
    """execd keeps a part of the master queue, whose last number is its state."""
    queue = [each for field in granted if field.type == _OBJECT for each in field.value]
    numbers = [field.value for field in queue if field.type == _NUMBER]
    return bool(numbers and numbers[-1] & _SUSPENDED)


class _Reader:
    def __init__(self, data: bytes, position: int, layout: _Layout) -> None:
        self._data, self._position, self._layout = data, position, layout

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self._take(size), "big")

    def types(self) -> list[int]:
        return list(self._take(8 * self.number())[7::8])

    def element(self, types: list[int]) -> list[_Field]:
        self.number()  # whether it belongs to a list
        if self._layout.marks_changes:
            self._take((self.number() + 7) // 8)
        return [_Field(each, self._value(each)) for each in types]

    def _value(self, of_type: int) -> Any:
        if of_type in (_TEXT, _HOST):
            return self._text()
        if of_type == _LIST:
            return self._list() if self.number() else []
        if of_type == _OBJECT:
            return self.element(self.types()) if self.number() else []
        return self.number(_SIZES[of_type])

    def _list(self) -> list[list[_Field]]:
        count = self.number() if self._layout.counts_elements else None
        self._text()  # its name
        if self._layout.marks_changes:
            self.number()
        types = self.types()
        return [self.element(types) for _ in (iter(self.number, 0) if count is None else range(count))]

    def _text(self) -> bytes:
        return self._take(self._data.index(0, self._position) + 1 - self._position)

    def _take(self, size: int) -> bytes:
        start, self._position = self._position, self._position + size
        if self._position > len(self._data):
            raise ValueError("it ends early")
        return self._data[start : self._position]
