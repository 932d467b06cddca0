"""The commands for a board: serve, replay, journal and selftest."""

from collections import deque
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.failures import explained
from edge.cli.options import option
from edge.cli.terminal import print_result, tell
from edge.errors import SettingError

if TYPE_CHECKING:
    from edge.sinks.journal import Entry

INSTALLED_JOURNAL = Path("/var/lib/edgegauge")


def serve(
    config: Annotated[Path, typer.Argument(metavar="CONFIG.toml", readable=False)],
    check: Annotated[
        bool, typer.Option("--check", help="Only check the file and load its instruments.")
    ] = False,
) -> None:
    """Measure the sources in a TOML file, unattended."""
    from edge.service.config import read_config

    with explained():
        settings = read_config(config)
        if check:
            from edge.service import check as checking

            checking.check(settings, config)
            print(f"{config} is valid: {', '.join(settings.sources)}")
        else:
            from edge.service.board import become_service

            become_service(config)


def replay(
    file: Annotated[Path, typer.Argument(metavar="FILE", readable=False, help="An XTF or JSF recording.")],
    listen: Annotated[str, option("HOST:PORT", "Where to serve it.")] = "127.0.0.1:1901",
    speed: Annotated[float, option("FACTOR", "1 is its true rate, and inf no pause.")] = 1.0,
    times: Annotated[int, typer.Option(metavar="N", min=1, help="How often to play it.")] = 1,
) -> None:
    """Serve a recording over TCP, as a sonar would."""
    from edge.service import replay as replaying
    from edge.service.config import naming
    from edge.sources.ports import Address

    with explained():
        if not speed >= 0.001:
            raise SettingError(f"--speed must be at least 0.001, not {speed}")
        with naming("--listen"):
            address = Address.parse(listen, "tcp")
        replaying.replay(file, address, speed, times, tell)


def journal(
    place: Annotated[
        Path,
        typer.Argument(
            metavar="PLACE", readable=False, help="The service's TOML file, or its journal folder."
        ),
    ] = INSTALLED_JOURNAL,
    json: Annotated[
        bool, typer.Option("--json", help="Print one JSON entry a line instead of the table.")
    ] = False,
    out: Annotated[Path | None, option("DIR", "Export to a new folder instead.")] = None,
    source: Annotated[str | None, option("NAME", "Only this source's entries.")] = None,
    after: Annotated[int, typer.Option(metavar="SEQ", min=0, max=2**62, help="Only later entries.")] = 0,
    last: Annotated[int | None, typer.Option(metavar="N", min=1, max=2**62, help="Only the newest.")] = None,
) -> None:
    """List or export the service's journal, also while it runs."""
    from edge.service.config import read_config
    from edge.sinks.journal import JournalReader

    with explained():
        folder = read_config(place).state if place.suffix.lower() == ".toml" else place
        folder = folder.parent if folder.is_file() else folder
        with closing(JournalReader(folder)) as reader:
            entries: Iterable[Entry] = (e for e in reader.entries(after) if source in (None, e.name))
            entries = deque(entries, last) if last else entries
            if out:
                from edge.service.export import export

                print_result(f"{export(entries, folder, out)} entries written to {out}")
                return
            if not json:
                print_result(f"{'seq':>7}  {'logged':<24}  {'source':<12}  entry")
            for entry in entries:
                if not print_result(entry.as_json().decode() if json else _row(entry)):
                    break


def _row(entry: "Entry") -> str:
    import msgspec

    body = msgspec.json.decode(entry.body)
    if entry.kind == "record":
        text = f"{entry.findings} found in {body['source']}, frame {body['frame']}: {body['status']}"
    elif entry.kind == "gap":
        text = f"not watched from {body['from']} to {body['to']}: {body['reason']}"
    else:
        text = body["text"]
    printable = "".join(letter if letter.isprintable() else "?" for letter in text)
    return f"{entry.seq:>7}  {entry.logged}  {entry.name or '-':<12}  {printable}"


def selftest(
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object instead.")] = False,
) -> None:
    """Check the kernels and the instruments on this computer."""
    import msgspec

    from edge.service.selftest import checks, processor

    facts, done = processor(), []
    if not json:
        print("{cpu} ({machine}), {cores} cores, {isa} kernels, Python {python}".format(**facts))
    for check in checks():
        done.append(check)
        if not json:
            timing = "" if check.time_ms is None else f"{check.time_ms:.1f} ms"
            print(
                f"{'ok' if check.passed else 'FAILED':<6}  {check.name:<16}{timing:>11}  {check.detail}",
                flush=True,
            )
    passed = all(check.passed for check in done)
    summary = "All checks passed." if passed else "The self-test failed."
    print(msgspec.json.encode({**facts, "passed": passed, "checks": done}).decode() if json else summary)
    raise typer.Exit(0 if passed else 1)
