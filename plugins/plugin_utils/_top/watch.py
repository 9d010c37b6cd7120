"""Show the view once, or again and again."""

from __future__ import annotations

import os
import select
import signal
import sys
import termios
import time
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console
from rich.control import Control
from rich.segment import Segment, Segments
from rich.text import Text

from ...module_utils._core.cluster.names import printable
from ...module_utils._core.errors import GridwardenError
from ...module_utils._core.views.slotmap import HOST_ORDERS
from . import marks
from .screen import UNLIMITED, View, draw
from .source import Frame, Source
from .tables import USER_ORDERS

_KEYS = "q quit  c colour  s sort hosts  u sort users  n/p page  j jobs"
_RESIZE_CHECK = 0.25


def print_frame(console: Console, frame: Frame, view: View, fit: bool) -> None:
    height = console.height - 1 if fit and console.is_terminal else UNLIMITED  # the prompt needs a line
    console.print(_rendered(console, draw(frame, view, console.width, height)), crop=False)


def follow(console: Console, source: Source, view: View, seconds: float) -> None:
    """For a pipe or a file: one whole frame after another."""
    frame, trouble = source.frame(), ""
    while True:
        if trouble:
            print(f"gridwarden: {trouble}", file=sys.stderr)
        else:
            print_frame(console, frame, view, fit=False)
            console.print()
        time.sleep(seconds)
        frame, trouble = _refreshed(source, frame)


def watch(console: Console, source: Source, view: View, seconds: float) -> None:
    """Fills the terminal. A read that fails leaves the last frame up, marked as old."""
    frame, trouble = source.frame(), ""
    due, drawn = time.monotonic() + seconds, None
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the terminal is put back
    with _keyboard() as keyboard, console.screen() as screen:
        while True:
            if drawn != (view, console.size):
                drawn = (view, console.size)
                status = Text(f"OLD PICTURE: {trouble}", marks.OVER) if trouble else Text(_KEYS, marks.FAINT)
                status.truncate(console.width)
                lines = draw(frame, view, console.width, console.height - 1)
                console.control(Control.home())
                screen.update(_rendered(console, [*lines, *[Text()] * (console.height - 1 - len(lines)), status]))
            if select.select(keyboard, [], [], max(0, min(_RESIZE_CHECK, due - time.monotonic())))[0]:
                key = os.read(keyboard[0], 1).decode("latin-1")
                if key in ("q", ""):
                    return
                view = _after_key(view, key, frame)
            elif time.monotonic() >= due:
                frame, trouble = _refreshed(source, frame)
                due, drawn = time.monotonic() + seconds, None


def _refreshed(source: Source, last: Frame) -> tuple[Frame, str]:
    try:
        return source.frame(), ""
    except GridwardenError as error:
        return last, "the cluster cannot be read" if source.anonymous else printable(str(error))


def _after_key(view: View, key: str, frame: Frame) -> View:
    colourings = [name for name in marks.COLOURINGS if name != "role" or frame.roles]
    changed = {
        "c": replace(view, colouring=_next(colourings, view.colouring)),
        "s": replace(view, host_order=_next(list(HOST_ORDERS), view.host_order), page=0),
        "u": replace(view, user_order=_next(list(USER_ORDERS), view.user_order)),
        "n": replace(view, page=view.page + 1),
        "p": replace(view, page=view.page - 1),
        "j": replace(view, jobs=not view.jobs),
    }
    return changed.get(key, view)


def _next(choices: Sequence[str], current: str | None) -> str:
    return choices[(choices.index(current) + 1) % len(choices) if current in choices else 0]


@contextmanager
def _keyboard() -> Iterator[list[int]]:
    """The descriptor that keys come from one by one, if there is one."""
    if not sys.stdin.isatty():
        yield []
        return
    descriptor = sys.stdin.fileno()
    settings = termios.tcgetattr(descriptor)
    tty.setcbreak(descriptor)
    try:
        yield [descriptor]
    finally:
        termios.tcsetattr(descriptor, termios.TCSADRAIN, settings)


def _rendered(console: Console, lines: Sequence[Text]) -> Segments:
    """The lines fit already, and rich's wrapping would cost more than all the rest."""
    return Segments([segment for line in lines for segment in (*line.render(console), Segment.line())])
