"""The character and the style of each kind of slot and host."""

from __future__ import annotations

from string import ascii_uppercase

from rich.text import Text

from ...module_utils._core.views.slotmap import LOGIN, OWNER_ROLE, SUSPENDED, Block
from .source import Frame

Mark = tuple[str, str]

COLOURINGS = ("user", "queue", "role")
OVER, COLD, FAINT = "bold bright_white on red", "bold bright_white on blue", "dim"
FREE: Mark = (".", FAINT)
_UNSELECTED: Mark = ("-", FAINT)
_LOGIN: Mark = ("~", FAINT)
_NO_LETTER, _NO_LETTER_SUSPENDED = "#", "*"
_ROLE_LETTERS = {"owner": "O", "guest": "G", "other": "X"}
_ROLE_COLOURS = {"owner": "color(172)", "guest": "color(36)", "other": "color(245)"}
# Middle tones, which show on a dark and on a light ground. Red and blue are kept for trouble.
_PALETTE = tuple(f"color({number})" for number in (36, 172, 134, 70, 168, 38, 142, 104, 137, 65))

CONDITIONS: dict[str, Mark] = {
    "idle": FREE,
    "partial": (":", "color(36)"),
    "full": ("#", "color(36)"),
    "suspended": ("*", COLD),
    "overloaded": ("!", OVER),
    "unreachable": ("?", "bold black on yellow"),
    "error": ("E", OVER),
    "drained": ("D", FAINT),
    "disabled": ("d", FAINT),
}


def lettered(letter: str | None) -> Mark:
    return (letter, _PALETTE[ascii_uppercase.index(letter) % len(_PALETTE)]) if letter else (_NO_LETTER, "")


def of_block(block: Block, frame: Frame, colouring: str) -> Mark:
    if not block.selected:
        return _UNSELECTED
    if block.state == LOGIN:
        return _LOGIN
    if colouring == "role":
        letter, style = _ROLE_LETTERS[block.role], _ROLE_COLOURS[block.role]
    else:
        letter, style = lettered(frame.letters[colouring].get(getattr(block, colouring)))
    if block.state == SUSPENDED:
        return _NO_LETTER_SUSPENDED if letter == _NO_LETTER else letter.lower(), COLD
    return letter, _solid(style) if frame.roles and block.role == OWNER_ROLE else style


def slot_key(frame: Frame, colouring: str, coloured: bool) -> list[Text]:
    """What the marks mean, leaving out those that are not on the map."""
    blocks = [block for line in frame.hosts for block in line.blocks]
    entries: list[tuple[Mark, str]] = []
    if colouring == "role":
        roles = [role for role in _ROLE_LETTERS if role in frame.roles.values()]
        styles = {**_ROLE_COLOURS, OWNER_ROLE: _solid(_ROLE_COLOURS[OWNER_ROLE])}
        entries += [((_ROLE_LETTERS[role], styles[role]), role) for role in roles]
    else:
        entries.append((lettered("A"), "running"))
        if coloured and frame.roles:
            entries.append((("A", _solid(_PALETTE[0])), "owner"))
    letter = "G" if colouring == "role" else "A"
    entries += [((letter.lower(), COLD), "suspended"), ((f"]{letter}", OVER), "overload"), (FREE, "free")]
    if colouring != "role" and len(frame.letters[colouring]) == len(ascii_uppercase):
        entries.append(((_NO_LETTER + _NO_LETTER_SUSPENDED, ""), "the rest"))
    if any(block.state == LOGIN for block in blocks):
        entries.append((_LOGIN, "login"))
    if not all(block.selected for block in blocks):
        entries.append((_UNSELECTED, "filtered out"))
    return [Text.assemble(mark, f" {meaning}") for mark, meaning in entries]


def _solid(colour: str) -> str:
    return f"color(16) on {colour or _ROLE_COLOURS['other']}"
