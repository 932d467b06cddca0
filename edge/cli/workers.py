"""Measures inputs ahead in other processes, here or on a Dask cluster, and hands them back in order."""

from __future__ import annotations

import os
import signal
import tempfile
import threading
import uuid
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2

from edge.cli.jobs import Job, OnProgress, Work
from edge.errors import SettingError
from edge.records import Record
from edge.sinks.folder import STAGING, PictureFiles

_AHEAD_A_WORKER = 8
_CONNECT_S = 10
_worker = threading.local()


class WorkerLost(Exception):
    """A process died or could not be reached."""


class _Call(NamedTuple):
    identity: uuid.UUID
    folder: Path
    make_job: Callable[[], Job[Any]]
    threads: int


class _Outcome(NamedTuple):
    records: list[Record]
    error: Exception | None
    staged: Path | None


@contextmanager
def workers(jobs: int, cluster: str | None) -> Iterator[tuple[Executor, int]]:
    """Give an executor, and how many inputs it takes at once."""
    if cluster is None:
        from loky import ProcessPoolExecutor

        pool = ProcessPoolExecutor(jobs, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN))
        try:
            yield pool, jobs
        finally:
            pool.shutdown(kill_workers=True)
        return
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise SettingError("--cluster needs Dask: pip install 'edgegauge[cluster]'") from None
    try:
        client = Client(cluster, timeout=_CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SettingError(f"the Dask scheduler at {cluster} cannot be reached: {error}") from error
    with client:
        yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)  # type: ignore[no-untyped-call]


def ahead(
    works: Iterable[Work], make_job: Callable[[], Job[Any]], threads: int, executor: Executor, width: int
) -> Iterator[Work]:
    call = _Call(uuid.uuid4(), Path.cwd(), make_job, threads)
    waiting: deque[Work] = deque()
    for work in works:
        if work.version is not None:  # A camera or a pipe is this process's own.
            pictures = work.pictures and replace(work.pictures, folder=work.pictures.folder.resolve())
            with _watching(work):
                future = executor.submit(_measure, call, work.item, work.source, pictures)
            work = replace(work, records=partial(_collect, work, future))
        waiting.append(work)
        if len(waiting) > width * _AHEAD_A_WORKER:
            yield waiting.popleft()
    yield from waiting


def _measure(call: _Call, item: object, source: str, pictures: PictureFiles | None) -> _Outcome:
    """Runs in a worker. It may be killed and run again, so its files wait in a folder of their own."""
    records: list[Record] = []
    staged = None
    try:
        os.chdir(call.folder)
        if getattr(_worker, "identity", None) != call.identity:
            cv2.setNumThreads(call.threads)
            _worker.job, _worker.identity = call.make_job(), call.identity
        if pictures is not None:
            (pictures.folder / STAGING).mkdir(exist_ok=True)
            staged = Path(tempfile.mkdtemp(dir=pictures.folder / STAGING))
            pictures = replace(pictures, folder=staged)
        records.extend(_worker.job.measure(item, source, pictures, lambda fraction: None))
    except Exception as error:
        return _Outcome(records, error, staged)
    return _Outcome(records, None, staged)


def _collect(work: Work, future: Future[_Outcome], _: OnProgress) -> Generator[Record, None, None]:
    with _watching(work):
        outcome = future.result()
    if work.pictures and outcome.staged:
        work.pictures.take_over(outcome.staged)
    yield from outcome.records
    if outcome.error:
        raise outcome.error


@contextmanager
def _watching(work: Work) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The two executors' errors share no base class.
        cause = f"{type(error).__name__}: {str(error).partition('. ')[0]}"
        advice = "; --resume goes on" if work.pictures else ""
        raise WorkerLost(f"a worker was lost at or after {work.source} ({cause}){advice}") from error
