"""An instrument that does what its input file says, one line a record, to test the command loop alone."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import typer

from edge.cli.options import Common, Inputs, instrument_command
from edge.cli.run import run
from edge.cli.terminal import Column
from edge.errors import InputError
from edge.records import Contact, Record

app = typer.Typer()


class ScriptedJob:
    suffixes = (".txt",)
    finding_type = Contact
    noun = "contact"

    def columns(self, path):
        return [Column("score", "score", 5, ".2f"), Column("lat", "lat", 9, ".6f")]

    def measure(self, path, source, pictures, on_progress):
        for frame, line in enumerate(Path(path).read_text().split("\0")[0].splitlines()):
            on_progress(0.5)
            record = Record(instrument="sonar", model="0", source=source, frame=frame)
            if line == "find":
                record.findings = [Contact(x=1, y=1, box=(0, 0, 2, 2), score=0.75, label="contact")]
                if pictures:
                    pictures.save_snippet(frame, np.zeros((2, 2), np.uint8))
                    pictures.add_rows("totals.csv", ["source", "frame"], [[source, frame]])
            elif line == "die once":
                with suppress(FileExistsError), Path(path).with_suffix(".died").open("x"):
                    os.kill(os.getpid(), signal.SIGKILL)
            elif line == "refuse":
                raise InputError(f"{source}: it is damaged")
            elif line == "crash":
                raise ZeroDivisionError
            elif line == "interrupt":
                signal.default_int_handler(signal.SIGINT, None)
            elif line:
                record.status, record.warnings = "degraded", [line]
            yield record


@app.command()
@instrument_command
def command(inputs: Inputs, common: Common):
    run(ScriptedJob, inputs, common)


if __name__ == "__main__":
    app()
