"""The processes that `torchrun` starts, on one machine or several. Without it, a team of one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import distributed

from edge.errors import EdgeError, SettingError

Value = TypeVar("Value")


@contextmanager
def joined(device_name: str | None) -> Iterator[str]:
    """Give this process's device: the one named, or else a GPU if there is one."""
    try:
        device = torch.device((device_name or ("cuda" if torch.cuda.is_available() else "cpu")).lower())
        if device.type == "cuda" and "LOCAL_RANK" in os.environ:
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise SettingError(
            f"the device {device_name} cannot be used: {str(error).splitlines()[0]}"
        ) from error
    if device.type == "cuda" and device.index is not None:
        torch.cuda.set_device(device)
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        yield str(device)
    finally:
        disband()


def disband() -> None:
    """From here on, each process is on its own."""
    if distributed.is_initialized():
        distributed.destroy_process_group()


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def leaders(work: Callable[[], Value]) -> Value:
    """Only the first process does the work. All get its result, or its error."""
    if size() == 1:
        return work()
    shared: list[Any] = [None]
    if rank() == 0:
        try:
            shared[0] = work()
        except EdgeError as error:
            shared[0] = error
    distributed.broadcast_object_list(shared)
    if isinstance(shared[0], EdgeError):
        raise shared[0]
    result: Value = shared[0]
    return result
