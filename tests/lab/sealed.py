"""Process, network, host-name and mount namespaces that nothing inside can see out of."""

import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

from plugins.plugin_utils._node import pidfd

# Process 1 reaps what daemons leave. It ends with its input, and so with whoever started it, unless told to stay.
_INIT = """
import signal, sys
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print(flush=True)
signal.pause() if sys.argv[1] == "stay" else sys.stdin.read()
"""


def wait_for(condition, seconds=30, what=None, every=0.05):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what or condition}")
        time.sleep(every)
    return value


def child_of(pid):
    def children():
        return Path(f"/proc/{pid}/task/{pid}/children").read_text().split()

    return int(wait_for(children, every=0.005)[0])


class Sealed:
    def __init__(self, init):
        self.init = init
        self._holder = None

    @classmethod
    def create(cls, label, stay=False):
        """`label` appears in process 1's command line, so that it can be recognised later."""
        unshare = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--net", "--uts", "--ipc"]
        holder = subprocess.Popen(
            [*unshare, sys.executable, "-c", _INIT, "stay" if stay else "follow", label],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        if not holder.stdout.readline():
            raise RuntimeError("unshare could not make namespaces")
        sealed = cls(child_of(holder.pid))
        sealed._holder = holder
        return sealed

    @property
    def enter(self):
        return ["nsenter", f"--target={self.init}", "--pid", "--mount", "--net", "--uts", "--ipc"]

    @property
    def proc(self):
        return Path(f"/proc/{self.init}/root/proc")

    def destroy(self):
        descriptor = pidfd.open_process(self.init)
        pidfd.send_signal(descriptor, signal.SIGKILL)
        select.select([descriptor], [], [], 30)
        os.close(descriptor)
        if self._holder:
            self._holder.communicate()
