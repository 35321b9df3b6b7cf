"""The processes of one run: one for each GPU, or just this one. The leader alone writes files."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Self, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from transformer_cli.errors import ConfigError, TransformerError

T = TypeVar("T")

_PATIENCE = timedelta(hours=6)  # the others wait while the leader prepares a large corpus


class Ranks:
    def __init__(self, device: torch.device, index: int = 0, count: int = 1) -> None:
        self.device = device
        self.index = index
        self.count = count
        self.is_leader = index == 0

    @classmethod
    @contextmanager
    def joined(cls, device: torch.device) -> Iterator[Self]:
        """Join the ranks that torchrun's variables describe, if it has set any."""
        if int(os.environ.get("WORLD_SIZE", 1)) == 1:
            yield cls(device)
            return
        if device.type == "cuda":
            device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
            if device.index >= (n_gpus := torch.cuda.device_count()):
                raise ConfigError(f"there are more ranks than this machine's {n_gpus} GPUs")
            torch.cuda.set_device(device)
        elif device.type == "mps":
            raise ConfigError("several ranks cannot share Apple's GPU; set training.device to cpu")
        has_nccl = device.type == "cuda" and dist.is_nccl_available()
        dist.init_process_group("cpu:gloo,cuda:nccl" if has_nccl else "gloo", timeout=_PATIENCE)
        yield cls(device, dist.get_rank(), dist.get_world_size())
        dist.destroy_process_group()  # not after a failure, when it might wait for a dead rank

    def on_leader(self, work: Callable[[], T]) -> T:
        """Run `work` on the leader; every rank gets its result, or raises its error."""
        if self.count == 1:
            return work()
        result: list[Any] = [None]
        if self.is_leader:
            try:
                result = [work()]
            except TransformerError as error:
                result = [error]
        with _communicating():
            dist.broadcast_object_list(result, device=torch.device("cpu"))
        if isinstance(result[0], TransformerError):
            raise result[0]
        return result[0]  # type: ignore[no-any-return]

    def sum(self, tensor: Tensor) -> None:
        if self.count > 1:
            with _communicating():
                dist.all_reduce(tensor)

    def highest(self, *values: float) -> list[float]:
        """Each value's maximum over the ranks, so that all of them decide alike."""
        tensor = torch.tensor(values, dtype=torch.float64)
        if self.count > 1:
            with _communicating():
                dist.all_reduce(tensor, dist.ReduceOp.MAX)
        return tensor.tolist()


@contextmanager
def _communicating() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise TransformerError(
            f"lost contact with another rank; the same command resumes the run ({error})"
        ) from error
