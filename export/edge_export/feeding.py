"""Turns a stream of samples into batches on the training device."""

from __future__ import annotations

import os
import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from edge.records import Array
from edge_export.noise import Random

Sample = tuple[Array, ...]
"""uint8 HWC pixels, then whatever the loss takes."""
Samples = Callable[[Random], Iterator[Sample]]
Batch = Sequence[Tensor]

_POOL_SHARE = 0.08
"""Of the GPU's free memory."""


class _Batches(IterableDataset[Sample]):
    def __init__(self, samples: Samples, size: int, seed: Sequence[int]) -> None:
        self.samples, self.size, self.seed = samples, size, seed

    def __iter__(self) -> Iterator[Sample]:
        worker = get_worker_info()
        cv2.setNumThreads(1)
        stream = self.samples(np.random.default_rng([*self.seed, worker.id if worker else 0]))
        while True:
            yield tuple(map(np.stack, zip(*(next(stream) for _ in range(self.size)), strict=True)))


def batches(
    samples: Samples, size: int, seed: Sequence[int], device: torch.device
) -> Generator[Batch, None, None]:
    stream = _Batches(samples, size, seed)
    if device.type != "cuda":
        yield from DataLoader(stream, None)
        return
    workers = max(len(os.sched_getaffinity(0)) - 1, 1)
    fresh = iter(DataLoader(stream, None, num_workers=workers, pin_memory=True))
    yield from echoed(fresh, device, int(_POOL_SHARE * torch.cuda.mem_get_info(device)[0]))


def echoed(fresh: Iterator[Batch], device: torch.device, pool_bytes: int) -> Generator[Batch, None, None]:
    """Yield a fresh batch whenever one is ready, and recent samples again while none is.

    A GPU learns several times faster than the simulators draw.
    """
    first = next(fresh)
    size = len(first[0])
    capacity = size * max(pool_bytes // sum(part.nbytes for part in first), 1)
    pool = [part.new_empty((capacity, *part.shape[1:]), device=device) for part in first]
    ready: queue.Queue[Batch | Exception] = queue.Queue(4)
    ready.put(first)
    done = threading.Event()

    def fetch() -> None:
        try:
            while not done.is_set():
                ready.put(next(fresh))
        except Exception as error:
            ready.put(error)

    fetcher = threading.Thread(target=fetch, daemon=True)
    fetcher.start()
    seen = 0
    try:
        while True:
            if ready.empty():
                chosen = torch.randint(min(seen, capacity), (size,), device=device)
                yield [kept[chosen] for kept in pool]
                continue
            batch = ready.get()
            if isinstance(batch, Exception):
                raise batch
            slot = slice(seen % capacity, seen % capacity + size)
            seen += size
            yield [kept[slot].copy_(part, non_blocking=True) for kept, part in zip(pool, batch, strict=True)]
    finally:
        done.set()
        while not ready.empty():
            ready.get()
        fetcher.join()
