"""The things that the suite can run on: an emulated processor, or a board over ssh."""

import getpass
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from service.rig import free_port, is_listening, until

ROOT = Path(__file__).resolve().parents[2]
BUNDLE = ROOT / os.environ.get("EDGE_BUNDLE", "dist/edgegauge-pios.tar")
SYSROOT = ROOT / "build/arm" / BUNDLE.stem.removeprefix("edgegauge-") / "sysroot"
PATIENCE_S = 1200


class Board:
    """Commands run in a folder of its own. `shell` takes one line of them as its last argument."""

    def __init__(self, shell, python="python3", emulator=None, cpu=None):
        self._shell, self.emulator, self.cpu = shell, emulator, cpu
        self._installing_python, self.folder = python, "."
        self.folder = self.run("mktemp", "-d", "/var/tmp/edgegauge-hil.XXXXXX").strip()

    def run(self, *command, stdin=None):
        line = f"cd {self.folder} && {shlex.join(map(str, command))}"
        done = subprocess.run(
            [*self._shell, line],
            stdin=stdin or subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout

    def put(self, *paths):
        names = [word for path in paths for word in ("-C", path.parent, path.name)]
        with subprocess.Popen(["tar", "-ch", *names], stdout=subprocess.PIPE) as tar:
            self.run("tar", "-x", stdin=tar.stdout)

    def deploy(self):
        """Beside whatever is installed there, and with no service, so a board in use is left as it is."""
        with BUNDLE.open("rb") as archive:
            self.run("tar", "-x", stdin=archive)
        emulated = ["--emulator", self.emulator] if self.emulator else []
        self.run(self._installing_python, f"{BUNDLE.stem}/install.py", "--prefix", "opt", *emulated)

    def edge(self, *arguments):
        return self.run("opt/current/edge", *arguments)

    def python(self, *arguments):
        interpreter = self.run("head", "-n1", "opt/current/edge")[2:].split()
        return self.run("env", f"PYTHONPATH={self.folder}/opt/current/site", *interpreter, *arguments)

    def close(self):
        self.run("rm", "-r", self.folder)


def emulator(cpu, folder):
    subprocess.run([ROOT / "deploy/emulator", cpu, SYSROOT, folder], check=True)
    return folder / "python"


def over_ssh(address, *options, **emulation):
    return Board(["ssh", "-o", "BatchMode=yes", *options, address], **emulation)


def own_sshd(processes, folder):
    """Start a server on loopback that lets in one new key. Return its address and the client's options."""
    for key in "host", "client":
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    port = free_port()
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    settings = [
        f"ListenAddress 127.0.0.1:{port}",
        f"HostKey {folder}/host",
        "AuthenticationMethods publickey",
    ]
    settings += [f"AuthorizedKeysFile {folder}/client.pub", "StrictModes no", "PidFile none", "UsePAM yes"]
    (folder / "sshd_config").write_text("\n".join([*settings, ""]))
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    processes.start(shutil.which("sshd") or "/usr/sbin/sshd", "-D", "-f", folder / "sshd_config")
    until(lambda: is_listening(port))
    options = [
        "-F",
        "none",
        "-i",
        folder / "client",
        "-o",
        "IdentitiesOnly=yes",
        "-o",
        f"UserKnownHostsFile={folder}/known",
    ]
    return f"ssh://{getpass.getuser()}@127.0.0.1:{port}", *options


def connect(target, processes, folder):
    if target.startswith("qemu:"):
        cpu = target.removeprefix("qemu:")
        return Board(["sh", "-c"], sys.executable, emulator(cpu, folder), cpu)
    if target.startswith("ssh://"):
        return over_ssh(target)
    if target == "loopback":
        emulation = {
            "python": sys.executable,
            "emulator": emulator("cortex-a53", folder),
            "cpu": "cortex-a53",
        }
        return over_ssh(*own_sshd(processes, folder), **emulation)
    pytest.exit(f"TARGET must be like qemu:cortex-a72 or ssh://pi@BOARD, not {target!r}", 2)
