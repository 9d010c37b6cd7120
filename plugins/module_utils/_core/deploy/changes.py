"""What an enrollment has changed or, in check mode, would change."""

from __future__ import annotations

from typing import Any

from ..cluster.objects import Attributes


class Changes:
    def __init__(self, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.lines: list[str] = []
        self.warnings: list[str] = []
        self.parts: set[str] = set()  # those of gridwarden_prepare_cell that had something to set
        self._diffs: list[dict[str, str]] = []

    def note(self, what: str) -> bool:
        """Says whether to make the change."""
        self.lines.append(what)
        return not self.dry_run

    def note_object(self, title: str, before: Attributes, after: Attributes) -> bool:
        changed = [name for name in {**before, **after} if before.get(name) != after.get(name)]
        diff = {}
        for side, attributes in (("before", before), ("after", after)):
            diff[side] = "".join(f"{name} {attributes[name]}\n" for name in changed if name in attributes)
            diff[f"{side}_header"] = title
        self._diffs.append(diff)
        return self.note(f"{'change' if before and after else 'add' if after else 'remove'} {title}")

    def result(self) -> dict[str, Any]:
        return {
            "changed": bool(self.lines),
            "changes": self.lines,
            "prepared": sorted(self.parts),
            "warnings": self.warnings,
            "diff": [{"prepared": "".join(f"{line}\n" for line in self.lines)}, *self._diffs],
        }
