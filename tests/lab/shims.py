"""Put a shell script in place of one of the cell's commands, for faults that a qmaster cannot produce."""

import shutil

from .installation import BINARIES


class Shims:
    """Only the product sees them: the tests call the real binaries directly. A script finds the real one in $REAL."""

    def __init__(self, cluster):
        self._link = cluster.root / "bin"
        self._usual = self._link.readlink()
        self._top = cluster.folder / "shims"
        self._folder = self._top / "lx-any"

    def __enter__(self):
        self._folder.mkdir(parents=True)
        self.restore()
        self._point_at(self._top)
        return self

    def __exit__(self, *_error):
        self._point_at(self._usual)
        shutil.rmtree(self._top)

    def replace(self, command, script):
        draft = self._top / "draft"
        draft.write_text(f"#!/bin/bash\nREAL={BINARIES / command}\nPATH={BINARIES}:/usr/bin:/bin\n{script}\n")
        draft.chmod(0o755)
        draft.replace(self._folder / command)

    def remove(self, command):
        (self._folder / command).unlink(missing_ok=True)  # OCS has no qevent

    def restore(self):
        for real in BINARIES.glob("q*"):
            (self._top / "draft").symlink_to(real)
            (self._top / "draft").replace(self._folder / real.name)

    def path_without_grid_engine(self):
        """A PATH with what starts the product, and with the cell's remaining commands."""
        (self._top / "nsenter").symlink_to(shutil.which("nsenter"))
        return f"{self._top}:{self._folder}"

    def _point_at(self, target):
        self._link.unlink()
        self._link.symlink_to(target)
