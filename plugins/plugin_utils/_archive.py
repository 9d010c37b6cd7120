"""Build gridwarden.pyz from the collection's own files. The same files always give the same bytes."""

import io
import sys
import zipfile
from pathlib import Path

PLUGINS = Path(__file__).resolve().parent.parent
_ANSIBLE_ONLY = {"_archive.py", "_deploy", "_docs.py", "_glue.py", "_typed.py"}
_MAIN = b"""\
import sys
import zipimport


class Importer(zipimport.zipimporter):
    def get_filename(self, fullname):
        # zipimport's own compiles the module to learn its file's name, and so compiles everything twice.
        ending = "/__init__.py" if self.is_package(fullname) else ".py"
        return f"{self.archive}/{self.prefix}{fullname.rpartition('.')[2]}{ending}"


sys.path_hooks.insert(0, Importer)

from gridwarden.plugin_utils._cli.main import main

sys.exit(main())
"""


def build() -> bytes:
    files = {"__main__.py": _MAIN, "gridwarden/__init__.py": b""}
    for folder in ("module_utils", "plugin_utils"):
        files[f"gridwarden/{folder}/__init__.py"] = b""
        for path in (PLUGINS / folder).rglob("*.py"):
            if _ANSIBLE_ONLY.isdisjoint(path.relative_to(PLUGINS).parts):
                files[f"gridwarden/{path.relative_to(PLUGINS).as_posix()}"] = path.read_bytes()
    archive = io.BytesIO()
    archive.write(b"#!/usr/bin/env python3\n")
    with zipfile.ZipFile(archive, "w") as packed:  # stored, since compressors differ in their output
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            packed.writestr(entry, content)
    return archive.getvalue()


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.write_bytes(build())
    target.chmod(0o755)
