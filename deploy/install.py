#!/usr/bin/env python3
"""Installs EdgeGauge from its bundle, updates a model, or goes back to the release before.

Each change makes a new release beside the running one. `current` is switched to it in one step, and only
once its self-test has passed. This needs no network, and nothing but Python's standard library.
"""

from __future__ import annotations

import argparse
import fcntl
import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent
PREFIX = "/opt/edgegauge"
UNIT, USER, CONFIG = "edgegauge.service", "edgegauge", "etc/edgegauge/edge.toml"
# -S keeps the system's own NumPy, OpenCV and protobuf out.
LAUNCHER = "#!{python} -S\nfrom edge.cli import main\n\nmain()\n"


class Refusal(Exception):
    pass


def run(*command: str | Path) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def replace(path: Path, make: Callable[[Path], object]) -> None:
    """A power cut leaves the old file or the new one, with all that it points to."""
    draft = path.with_name(f".{path.name}.new")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft.unlink(missing_ok=True)
    try:
        make(draft)
        os.sync()
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    os.sync()


def link(path: Path, target: str) -> None:
    replace(path, lambda draft: draft.symlink_to(target))


def checked_wheels() -> list[Path]:
    wheels = []
    for line in (BUNDLE / "SHA256SUMS").read_text().splitlines():
        digest, name = line.split(maxsplit=1)
        if hashlib.sha256((BUNDLE / name).read_bytes()).hexdigest() != digest:
            raise Refusal(f"{BUNDLE / name} is damaged: copy the bundle again")
        wheels += [BUNDLE / name] if name.endswith(".whl") else []
    return wheels


class Board:
    """This computer, or an image mounted at `root`."""

    def __init__(self, root: Path, prefix: str | None, emulator: Path | None) -> None:
        self._root, self._is_live, self._has_service = root, root == Path("/"), prefix is None
        self._home = root / (os.path.abspath(prefix) if prefix else PREFIX).lstrip("/")  # noqa: PTH100
        self._emulator = emulator and emulator.absolute()
        if not root.is_dir():
            raise Refusal(f"{root} is not a folder")
        (self._home / "releases").mkdir(parents=True, exist_ok=True)
        self._lock = os.open(self._home, os.O_RDONLY)
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def close(self) -> None:
        os.close(self._lock)

    def _release(self, name: str) -> Path | None:
        return (self._home / name).resolve() if (self._home / name).is_dir() else None

    def install(self, config: Path | None) -> None:
        wheels = checked_wheels()
        ours = next(wheel.name for wheel in wheels if wheel.name.startswith("edgegauge-"))
        _, version, tag, _, machine = ours.removesuffix(".whl").split("-")
        python = f"python3.{tag.removeprefix('cp3')}"
        if not self._emulator:
            if not (self._root / "usr/bin" / python).exists():
                raise Refusal(
                    f"this bundle needs /usr/bin/{python}, which {self._root} lacks: take the other one"
                )
            if self._is_live and not machine.endswith(platform.machine()):
                raise Refusal(f"this bundle is for {machine}, not for {platform.machine()}")

        def fill(release: Path) -> None:
            site = release / "site"
            for wheel in wheels:
                with zipfile.ZipFile(wheel) as archive:
                    archive.extractall(site)
            for name in (UNIT, "install.py"):
                shutil.copy(BUNDLE / name, release)
            shutil.copytree(BUNDLE / "examples", release / "examples")
            interpreter = self._emulator if self._is_live and self._emulator else f"/usr/bin/{python}"
            (site / "launch").write_text(LAUNCHER.format(python=interpreter))
            (site / "launch").chmod(0o755)
            (release / "edge").symlink_to("site/launch")
            # The service cannot write here, and would compile every module at each start.
            is_same = python == f"python3.{sys.version_info.minor}"
            if compiler := sys.executable if is_same else shutil.which(python) or self._emulator:
                run(compiler, "-m", "compileall", "-qq", "-x", "/tests/|/onnxruntime/[a-z]+s/", site)
            else:
                print(f"There is no {python} here to compile the modules, so the service will start slower.")

        self._make(version, fill, config)

    def update_model(self, model: Path, config: Path | None) -> None:
        current = self._release("current")
        if current is None:
            raise Refusal(f"nothing is installed in {self._home}")
        try:
            card = json.loads((model / "card.json").read_text("utf-8-sig"))
            instrument, files = card["instrument"], ["card.json", *card["sha256"]]
        except (ValueError, LookupError, TypeError) as error:
            raise Refusal(f"{model / 'card.json'} is damaged: {error}") from error
        if instrument not in [folder.name for folder in (current / "site/edge/models").iterdir()]:
            raise Refusal(f"{model} holds a model for {instrument}, which is not installed")

        def fill(release: Path) -> None:
            shutil.copytree(current, release, symlinks=True, copy_function=os.link, dirs_exist_ok=True)
            folder = release / "site/edge/models" / instrument
            shutil.rmtree(folder)
            folder.mkdir()
            for name in files:
                copy = shutil.copyfile(model / name, folder / Path(name).name)
                if (
                    name != "card.json"
                    and hashlib.sha256(copy.read_bytes()).hexdigest() != card["sha256"][name]
                ):
                    raise Refusal(f"{model / name} is damaged: its checksum is not the one in card.json")

        self._make(current.name.partition("-")[2], fill, config)

    def roll_back(self) -> None:
        previous = self._release("previous")
        if previous is None:
            raise Refusal("there is no earlier release")
        self._switch(previous)

    def _make(self, version: str, fill: Callable[[Path], None], config: Path | None) -> None:
        self._remove_unused()
        numbers = [int(path.name.partition("-")[0]) for path in (self._home / "releases").iterdir()]
        release = self._home / "releases" / f"{max(numbers, default=0) + 1}-{version}"
        release.mkdir()
        try:
            fill(release)
            if not self._passes(release, "selftest"):
                raise Refusal("the new release failed its self-test")
            if self._has_service:
                self._set_up_service(release, config)
            self._switch(release)
        finally:
            self._remove_unused()

    def _passes(self, release: Path, *arguments: str | Path) -> bool:
        if not self._is_live and not self._emulator:
            print(
                f"`edge {' '.join(map(str, arguments[:2]))}` was not run: an image needs --emulator for that."
            )
            return True
        return run(*([self._emulator, "-S"] if self._emulator else []), release / "edge", *arguments)

    def _set_up_service(self, release: Path, config: Path | None) -> None:
        if not run("systemd-sysusers", f"--root={self._root}", "--inline", f'u {USER} - "EdgeGauge"'):
            raise Refusal(f"the user {USER} cannot be made")
        group = re.findall(rf"(?m)^{USER}:[^:]*:(\d+)", (self._root / "etc/group").read_text())[0]

        def check(path: Path) -> None:
            if not self._passes(release, "serve", "--check", path):
                raise Refusal("the new release refuses the configuration")

        def copy(draft: Path) -> None:
            draft.touch(0o640)
            os.chown(draft, 0, int(group))
            draft.write_bytes(Path(config or "").read_bytes())
            check(draft)

        if config:
            replace(self._root / CONFIG, copy)
        elif (self._root / CONFIG).exists():
            check(self._root / CONFIG)
        else:
            print(f"The service waits for /{CONFIG}: see {PREFIX}/current/examples.")

    def _switch(self, release: Path) -> None:
        if old := self._release("current"):
            link(self._home / "previous", f"releases/{old.name}")
        link(self._home / "current", f"releases/{release.name}")
        print(f"Release {release.name} is current.", flush=True)
        if not self._has_service:
            return
        units = self._root / "etc/systemd/system"
        replace(units / UNIT, lambda draft: shutil.copyfile(release / UNIT, draft))
        link(units / "multi-user.target.wants" / UNIT, f"../{UNIT}")
        link(self._root / "usr/local/bin/edge", f"{PREFIX}/current/edge")
        if self._is_live and not (run("systemctl", "daemon-reload") and run("systemctl", "restart", UNIT)):
            sys.exit(f"install: the service does not start: see `journalctl -u {UNIT}`, or roll back")

    def _remove_unused(self) -> None:
        kept = self._release("current"), self._release("previous")
        for release in (self._home / "releases").iterdir():
            if release.resolve() not in kept:
                with suppress(OSError):
                    shutil.rmtree(release)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--model", type=Path, metavar="DIR", help="replace a shipped model with this folder")
    action.add_argument("--rollback", action="store_true", help="go back to the release before")
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help=f"check this, and install it as /{CONFIG}"
    )
    parser.add_argument("--root", type=Path, default="/", metavar="DIR", help="where an image is mounted")
    parser.add_argument("--prefix", metavar="DIR", help="install only the program, here: this needs no root")
    parser.add_argument(
        "--emulator", type=Path, metavar="PROGRAM", help="runs the board's Python on this computer"
    )
    options = parser.parse_args()
    if options.config and (options.rollback or options.prefix):
        parser.error("--config goes with neither --rollback nor --prefix")
    os.umask(0o022)
    try:
        with closing(Board(options.root.resolve(), options.prefix, options.emulator)) as board:
            if options.rollback:
                board.roll_back()
            elif options.model:
                board.update_model(options.model, options.config)
            else:
                board.install(options.config)
    except Refusal as error:
        sys.exit(f"install: {error}. Nothing was switched.")
    except OSError as error:
        sys.exit(f"install: {error.filename}: {error.strerror}")


if __name__ == "__main__":
    main()
