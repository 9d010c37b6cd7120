"""Which Grid Engine the lab runs: Debian's, or the Open Cluster Scheduler 9.1 in the folder that `OCS` names."""

import os
import subprocess
from pathlib import Path

OCS = os.environ.get("OCS")
SHARED = Path("/usr/share/gridengine")  # Debian's templates for a new cell, which serve for both

if OCS:
    INSTALLED = Path(OCS).resolve()
    _ARCH = subprocess.run([INSTALLED / "util/arch"], capture_output=True, text=True, check=True).stdout.strip()
    BINARIES, UTILITIES = INSTALLED / "bin" / _ARCH, INSTALLED / "utilbin" / _ARCH
    ACCOUNTING = "accounting.jsonl"
    PE_DEFAULTS = dict.fromkeys(("ign_sreq_on_mhost", "master_forks_slaves", "daemon_forks_slaves"), "FALSE")
    # Changes to the templates. None takes an attribute out.
    BOOTSTRAP = {"binary_path": INSTALLED / "bin", "reader_threads": 2}
    CONFIGURATION = {
        **dict.fromkeys(("mail_tag", "gdi_request_limits", "topology_file"), "NONE"),
        "reprioritize": None,
        "reporting_params": "accounting=true reporting=false flush_time=00:00:01",
        "binding_params": "enabled=true,implicit=false,mode=default,default_unit=C,on_any_host=false,filter=NONE",
    }
else:
    INSTALLED = Path("/var/lib/gridengine")
    BINARIES = UTILITIES = Path("/usr/lib/gridengine")
    ACCOUNTING = "accounting"
    PE_DEFAULTS = {"qsort_args": "NONE"}
    BOOTSTRAP, CONFIGURATION = {}, {}
