"""Which Grid Engine the lab runs: Debian's, or the Open Cluster Scheduler 9 in the folder that `OCS` names."""

import os
import re
import subprocess
from pathlib import Path

OCS = os.environ.get("OCS")
SHARED = Path("/usr/share/gridengine")  # Debian's templates for a new cell, which serve for both


def _configuration_changes():
    """Each release has attributes of its own, which its installer lists."""
    script = (INSTALLED / "util/install_modules/inst_qmaster.sh").read_text().partition("\nPrintConf()")[2]
    wanted = dict(re.findall(r'\$ECHO "(\w+) +([^"]+)"', script.partition("\n}")[0]))
    usual = set(re.findall(r"^\w+", (SHARED / "default-configuration").read_text(), re.MULTILINE))
    return {name: wanted.get(name) for name in wanted.keys() ^ usual}


if OCS:
    INSTALLED = Path(OCS).resolve()
    _ARCH = subprocess.run([INSTALLED / "util/arch"], capture_output=True, text=True, check=True).stdout.strip()
    BINARIES, UTILITIES = INSTALLED / "bin" / _ARCH, INSTALLED / "utilbin" / _ARCH
    ACCOUNTING = "accounting.jsonl"
    PE_DEFAULTS = dict.fromkeys(("ign_sreq_on_mhost", "master_forks_slaves", "daemon_forks_slaves"), "FALSE")
    # Changes to the templates. None takes an attribute out.
    BOOTSTRAP = {"binary_path": INSTALLED / "bin", "reader_threads": 2}
    CONFIGURATION = _configuration_changes()
else:
    INSTALLED = Path("/var/lib/gridengine")
    BINARIES = UTILITIES = Path("/usr/lib/gridengine")
    ACCOUNTING = "accounting"
    PE_DEFAULTS = {"qsort_args": "NONE"}
    BOOTSTRAP, CONFIGURATION = {}, {}
