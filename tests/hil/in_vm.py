"""`make vm-test`: the bundle, installed into an image, under real systemd in an arm64 VM. Needs root."""

import json
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from edge.sinks.journal import FILE, JournalReader
from hil.boards import BUNDLE, ROOT
from service.rig import Mosquitto, Processes, as_toml, published, seabed_png, until

WORK = ROOT / "build/arm/vm"
HOST = "10.0.2.2"  # Where qemu shows this machine's loopback to the guest.
PATIENCE_S, POWER_CUTS, PICTURES = 900, 10, 400
MODULES = ("virtio_mmio", "virtio_blk", "virtio_net", "crc32c_generic", "ext4")
INIT = f"""#!/busybox sh
/busybox mkdir -p /bin /dev /proc /root; /busybox --install -s /bin
mount -t devtmpfs dev /dev; mount -t proc proc /proc
depmod; for module in {" ".join(MODULES)}; do modprobe $module; done
ip link set lo up; ip link set eth0 up; ip address add 10.0.2.15/24 dev eth0
chown 0:20 /dev/ttyAMA0; chmod 660 /dev/ttyAMA0
mount -t ext4 /dev/vda /root; mount --move /dev /root/dev; umount /proc
exec switch_root /root /lib/systemd/systemd
"""
DRILL_UNIT = """[Unit]
Wants=edgegauge.service
After=edgegauge.service
[Service]
ExecStart=/bin/dash /drill
StandardOutput=journal+console
"""
DRILL = """
show() { systemctl show --value -p "$1" edgegauge; }
pid=$(show MainPID)
echo "DRILL ready: $(show ActiveState), user $(stat -c %U /proc/$pid), memory limit $(show MemoryMax)"
date -s "+1 day"
sleep 30
echo "DRILL fed: $(show NRestarts) restarts"
kill -STOP $pid
until [ "$(show NRestarts) $(show ActiveState)" = "1 active" ]; do sleep 5; done
echo "DRILL restarted: $(show NRestarts) restarts"
systemctl stop edgegauge
echo "DRILL stopped: $(show Result)"
systemctl poweroff --force
"""


def run(*command, **options):
    return subprocess.run([*map(str, command)], check=True, **options)


@pytest.fixture(scope="module")
def processes():
    with Processes() as started:
        yield started


@pytest.fixture(scope="module")
def broker(processes, tmp_path_factory):
    return Mosquitto(processes, tmp_path_factory.mktemp("broker"))


def make_initrd(folder):
    (modules,) = (WORK / "kernel/lib/modules").iterdir()
    target = folder / "lib/modules" / modules.name
    target.mkdir(parents=True)
    for name in ("virtio*", "*failover", "ext4", "jbd2", "mbcache", "crc16", "crc32c_generic"):
        for module in modules.rglob(f"{name}.ko"):
            shutil.copy(module, target)
    shutil.copy(WORK / "kernel/bin/busybox", folder)
    (folder / "init").write_text(INIT)
    (folder / "init").chmod(0o755)
    run("sh", "-c", "find . | cpio -o -H newc --quiet >../initrd", cwd=folder)


@pytest.fixture(scope="module")
def machine(broker, tmp_path_factory):
    """A folder with an initrd, and a disk that was installed into as a mounted image would be."""
    packages = {
        "system": ["systemd", "python3", "dash", "coreutils", "libstdc++6", "mount", "ca-certificates"],
        "kernel": ["linux-image-cloud-arm64", "busybox-static"],
    }
    for name, wanted in packages.items():
        if not (WORK / name).exists():
            run(ROOT / "deploy/unpack-debs", WORK / name, *wanted)
    run(sys.executable, "-m", "compileall", "-qq", WORK / "system/usr/lib/python3.11")
    folder = tmp_path_factory.mktemp("vm")
    make_initrd(folder / "early")
    root = folder / "root"
    run("cp", "-a", WORK / "system", root)
    files = {
        "etc/passwd": "root:x:0:0::/:/bin/dash\n",
        "etc/group": "root:x:0:\ndialout:x:20:\nvideo:x:44:\n",
        "etc/os-release": "ID=debian\n",
        "etc/machine-id": "0123456789abcdef0123456789abcdef\n",
        "etc/systemd/system/drill.service": DRILL_UNIT,
        "drill": DRILL,
    }
    for name, text in files.items():
        (root / name).write_text(text)
    for name in "proc", "sys", "dev", "run", "tmp", "var/tmp", "srv/in":
        (root / name).mkdir(parents=True, exist_ok=True)
    for number in range(PICTURES):
        (root / f"srv/in/{number}.png").write_bytes(seabed_png(number))
    config = {
        "mqtt": {**broker.table, "host": HOST},
        "tll": {"to": "/dev/ttyAMA0:115200"},
        "sources": {"a": {"instrument": "sonar", "folder": "/srv/in", "settle_s": 0.1, "hang_s": 300}},
    }
    (folder / "edge.toml").write_text(as_toml(config))
    run("tar", "-xf", BUNDLE, "-C", folder)
    run(sys.executable, folder / BUNDLE.stem / "install.py", "--root", root, "--config", folder / "edge.toml")
    assert (root / "etc/systemd/system/multi-user.target.wants/edgegauge.service").exists()
    run("mke2fs", "-q", "-t", "ext4", "-d", root, folder / "disk", "2G")
    shutil.rmtree(root)
    return folder


def boot(processes, machine, disk, unit):
    arguments = f"console=ttyAMA0 quiet panic=-1 systemd.unit={unit} systemd.journald.forward_to_console=1"
    command = ["qemu-system-aarch64", "-M", "virt", "-cpu", "cortex-a72", "-m", "1024", "-no-reboot"]
    command += ["-display", "none", "-serial", f"file:{machine}/console", "-initrd", machine / "initrd"]
    command += ["-kernel", next((WORK / "kernel/boot").glob("vmlinuz-*")), "-append", arguments]
    command += [
        "-drive",
        f"if=none,id=disk,format=raw,file={disk}",
        "-device",
        "virtio-blk-device,drive=disk",
    ]
    command += ["-netdev", "user,id=net,ipv6=off", "-device", "virtio-net-device,netdev=net"]
    return processes.start(*command)


def journal_on(disk):
    """Recover the file system as a boot would, then copy the journal out and open it."""
    assert subprocess.run(["e2fsck", "-p", disk], check=False, capture_output=True).returncode in (0, 1)
    folder = disk.with_name("recovered")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name in FILE, f"{FILE}-wal":
        run("debugfs", "-R", f"dump /var/lib/edgegauge/{name} {folder / name}", disk, capture_output=True)
    with closing(sqlite3.connect(folder / FILE)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    with closing(JournalReader(folder)) as journal:
        return [json.loads(entry.as_json()) for entry in journal.entries()]


def test_ready_a_watchdog_kill_and_a_restart(processes, machine):
    disk = machine / "drill-disk"
    run("cp", "--sparse=always", machine / "disk", disk)
    boot(processes, machine, disk, "drill.service").wait(PATIENCE_S)
    console = (machine / "console").read_text(errors="replace")
    print(*re.findall(r"(?:DRILL|edgegauge.service:|edge:) .*", console), sep="\n")
    assert re.search(r"DRILL ready: active, user edgegauge, memory limit \d+", console), console
    for words in "DRILL fed: 0 restarts", "result 'watchdog'", "DRILL restarted: 1", "DRILL stopped: success":
        assert words in console, console
    entries = journal_on(disk)
    events = [entry["event"]["text"] for entry in entries if entry["kind"] == "event"]
    assert sum("has started" in text for text in events) == 2 and len(entries) > len(events)
    assert any(text.startswith("the clock was stepped by +86") for text in events)
    assert not any(text.startswith("tll") for text in events), "the serial port is out of the service's reach"


def test_power_cuts_lose_nothing_that_was_published(processes, machine, broker):
    messages, rng, disk = broker.subscribe(), random.Random(0), machine / "disk"
    entries = []

    def newly_published():
        return [e for e in published(messages) if e["kind"] == "record" and e["seq"] > len(entries)]

    for cut in range(1, POWER_CUTS + 1):
        vm = boot(processes, machine, disk, "edgegauge.service")
        until(lambda: len(newly_published()) >= 2, PATIENCE_S)
        time.sleep(rng.uniform(0, 1.5))
        vm.kill()
        vm.wait()
        entries, sent = journal_on(disk), published(messages)
        print(f"cut {cut}: {len(sent)} entries were published, and the journal holds {len(entries)}")
        assert sent == entries[: len(sent)]
    sources = [entry["record"]["source"] for entry in entries if entry["kind"] == "record"]
    assert sources == [f"/srv/in/{number}.png" for number in range(len(sources))] and len(sources) < PICTURES
