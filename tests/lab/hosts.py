"""Hosts that boot a real systemd, on a network of their own.

All that a host writes is in memory. The lab's folder gets the `ssh_config` through which Ansible reaches the hosts.
"""

import hashlib
import json
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from . import cluster
from .hosts_root import base_root
from .sealed import Sealed, wait_for

SHARED = "/srv/shared"  # one folder on every host, as an NFS export would be
_PRIVATE = "/run/hosts"
_ENVIRONMENT = ("env", "-i", "PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LANG=C.UTF-8")


def why_unavailable():
    missing = [name for name in ("debootstrap", "systemd-nspawn", "ssh") if not shutil.which(name)]
    return cluster.why_unavailable() or (missing and f"{', '.join(missing)} is not installed") or None


class Host:
    def __init__(self, name, init):
        self.name, self.init = name, init

    def path(self, inside):
        return Path(f"/proc/{self.init}/root{inside}")

    def command(self, *argv):
        return ["nsenter", f"--target={self.init}", "--all", *_ENVIRONMENT, *map(str, argv)]

    def run(self, *argv, check=True):
        done = subprocess.run(self.command(*argv), input="", capture_output=True, text=True, check=False)
        if check and done.returncode:
            raise RuntimeError(f"{argv} exited with {done.returncode} on {self.name}: {done.stdout}{done.stderr}")
        return done.stdout

    def unit(self, name, field):
        return self.run("systemctl", "show", "--value", f"--property={field}", name).strip()


class Hosts(dict):
    """Each Host by its name."""

    def __init__(self, folder, inits):
        super().__init__({name: Host(name, init) for name, init in inits.items()})
        self.proc = Sealed(int(Path(folder, "init").read_text())).proc  # the processes of them all

    @classmethod
    def up(cls, folder, names):
        folder, root = Path(folder), base_root()
        cls.down(folder)
        folder.mkdir(parents=True)
        sealed = Sealed.create(str(folder), stay=True)
        (folder / "init").write_text(str(sealed.init))
        try:
            return cls._boot(folder, sealed, root, names)
        except BaseException:
            cls.down(folder)
            raise

    @classmethod
    def open(cls, folder):
        inits = json.loads((Path(folder) / "hosts.json").read_text())
        return cls(folder, inits)

    @staticmethod
    def down(folder):
        folder = Path(folder)
        with suppress(FileNotFoundError):
            init = int((folder / "init").read_text())
            if str(folder) in Path(f"/proc/{init}/cmdline").read_text().split("\0"):  # the number may have been reused
                Sealed(init).destroy()
        for group in _control_groups(folder):
            for inner in sorted(group.glob("**/"), reverse=True):
                inner.rmdir()
        shutil.rmtree(folder, ignore_errors=True)

    @classmethod
    def _boot(cls, folder, sealed, root, names):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
        addresses = {name: f"10.92.0.{number}" for number, name in enumerate(names, 1)}
        table = "127.0.0.1 localhost\n" + "".join(f"{address} {name}\n" for name, address in addresses.items())
        script = [
            "mount -t tmpfs -o mode=755 none /run",
            f"mkdir -p {_PRIVATE}/shared",
            "ip link add lab up type bridge",
        ]
        for name, address in addresses.items():
            at = f"{_PRIVATE}/{name}"
            script += [
                f"mkdir -p {at}/upper {at}/work {at}/root",
                f"mount -t overlay -o lowerdir={root},upperdir={at}/upper,workdir={at}/work none {at}/root",
                f"echo {name} >{at}/root/etc/hostname",
                f"printf %s {shlex.quote(table)} >{at}/root/etc/hosts",
                f"install -D -m 600 {shlex.quote(str(folder))}/key.pub {at}/root/root/.ssh/authorized_keys",
                f"ip netns add {name}",
                f"ip link add {name} up master lab type veth peer eth0 netns {name}",
                f"ip -n {name} address add {address}/24 dev eth0",
                f"ip -n {name} link set eth0 up",
                f"ip -n {name} link set lo up",
            ]
        subprocess.run([*sealed.enter, "sh", "-ec", "\n".join(["umask 022", *script])], check=True)
        for name in names:
            _spawn(folder, sealed, name)
        hosts = cls(folder, {name: _init_of(folder, name) for name in names})
        for host in hosts.values():
            _wait_until_booted(host)
            host.run("mkdir", "-p", "/run/sshd")
        (folder / "hosts.json").write_text(json.dumps({name: host.init for name, host in hosts.items()}))
        (folder / "ssh_config").write_text("".join(_ssh_entry(folder, host) for host in hosts.values()))
        return hosts


def _control_groups(folder):
    """The lab's own group in each tree that systemd uses."""
    top = Path("/sys/fs/cgroup")
    trees = [tree for tree in (top, top / "systemd", top / "unified") if (tree / "cgroup.procs").exists()]
    return [tree / f"gridwarden-{hashlib.sha256(bytes(folder)).hexdigest()[:8]}" for tree in trees]


def _spawn(folder, sealed, name):
    groups = [group / name for group in _control_groups(folder)]
    nspawn = (
        f"systemd-nspawn --boot --machine={name} --directory={_PRIVATE}/{name}/root --keep-unit --register=no "
        f"--network-namespace-path=/run/netns/{name} --bind={_PRIVATE}/shared:{SHARED} "
        "--console=read-only --link-journal=no --resolv-conf=off --timezone=off"
    )
    join = "".join(f"mkdir -p {group}; echo 0 >{group}/cgroup.procs; " for group in groups)
    with (folder / f"{name}.log").open("w") as log:
        argv = [*sealed.enter, "setsid", "--fork", "sh", "-ec", f"{join}exec {nspawn}"]
        subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, check=True)


def _init_of(folder, name):
    def find():
        for members in (_control_groups(folder)[0] / name).glob("*/init.scope/cgroup.procs"):
            for pid in members.read_text().split():
                with suppress(OSError):
                    if "\t1\nNSpgid" in Path(f"/proc/{pid}/status").read_text():
                        return int(pid)
        return None

    try:
        return wait_for(find, 60)
    except TimeoutError:
        raise RuntimeError(f"{name} did not boot: {(folder / f'{name}.log').read_text()}") from None


def _wait_until_booted(host):
    def booted():
        return host.run("systemctl", "is-system-running", check=False).strip() in ("running", "degraded")

    wait_for(booted, 60, f"{host.name} to boot")


def _ssh_entry(folder, host):
    return f"""Host {host.name}
  ProxyCommand {shlex.join(host.command("/usr/sbin/sshd", "-i", "-o", "UsePAM=no"))}
  User root
  IdentityFile {folder}/key
  StrictHostKeyChecking no
  UserKnownHostsFile /dev/null
  LogLevel ERROR
  ControlMaster auto
  ControlPersist 30m
  ControlPath /tmp/gridwarden-ssh-{host.init}
"""
