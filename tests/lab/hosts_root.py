"""The Debian root that every lab host boots from. It is built once, and kept outside the checkout."""

import fcntl
import hashlib
import shutil
import subprocess
from pathlib import Path

CACHE = Path("/var/cache/gridwarden-lab")

# What the roles install is left out, and offered by a repository inside the root: the hosts have no route out.
_RECIPE = r"""
export DEBIAN_FRONTEND=noninteractive LC_ALL=C
install='apt-get install -qq -y --no-install-recommends -o Dpkg::Options::=--force-unsafe-io'
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
echo 'gridengine-common shared/gridengineconfig boolean false' | debconf-set-selections
apt-get update -qq
$install systemd-sysv dbus python3 python3-apt procps netbase openssh-server \
  gridengine-client gridengine-exec gridengine-master openmpi-bin python3-mpi4py
apt-get clean
$install --download-only python3-lxml python3-yaml python3-rich logrotate
mkdir /srv/packages
cd /srv/packages
mv /var/cache/apt/archives/*.deb .
for file in *.deb; do
  plain=$(dpkg-deb -f "$file" Package).deb
  mv "$file" "$plain"
  dpkg-deb -f "$plain"
  sum=$(sha256sum <"$plain" | cut -c-64)
  printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' "$plain" "$(stat -c %s "$plain")" "$sum"
done >Packages
echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list
rm -rf /usr/sbin/policy-rc.d /var/lib/apt/lists/* /var/lib/dbus/machine-id /etc/rc?.d/*gridengine* /etc/rc?.d/*exim*
: >/etc/machine-id
: >/etc/resolv.conf
# Nothing may start by itself, least of all what would touch the kernel or the disks that the hosts share.
rm -rf /etc/systemd/system/*.wants
for unit in systemd-sysctl systemd-modules-load systemd-binfmt systemd-random-seed systemd-pstore systemd-repart \
    systemd-firstboot console-getty getty@; do
  ln -s /dev/null "/etc/systemd/system/$unit.service"
done
ln -s /dev/null /etc/systemd/system/proc-sys-fs-binfmt_misc.automount
"""
_APART = ("unshare", "--mount", "--pid", "--fork", "--uts", "--ipc")


def base_root():
    root = CACHE / hashlib.sha256(_RECIPE.encode()).hexdigest()[:12]
    CACHE.mkdir(mode=0o700, exist_ok=True)
    with (CACHE / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not root.exists():
            draft = CACHE / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            _run(*_APART, "--mount-proc", "debootstrap", "--variant=minbase", "bookworm", draft)
            _run(*_APART, f"--mount-proc={draft}/proc", "chroot", draft, "sh", "-ec", _RECIPE)
            draft.rename(root)
    return root


def _run(*argv):
    done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"The hosts' root could not be built:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
