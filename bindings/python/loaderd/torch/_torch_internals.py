"""Every private name of torch's that this package leans on."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch.distributed
from torch._utils import KeyErrorMessage
from torch.utils.data._utils import worker
from torch.utils.data._utils.collate import collate, collate_tensor_fn, default_collate_fn_map
from torch.utils.data._utils.pin_memory import pin_memory
from torch.utils.data._utils.worker import WorkerInfo
from torch.utils.data.dataloader import _sharding_worker_init_fn as shard_data_pipes

__all__ = [
    "KeyErrorMessage",
    "WorkerInfo",
    "collate",
    "collate_tensor_fn",
    "default_collate_fn_map",
    "pin_memory",
    "shard_data_pipes",
]


def set_worker_info(info: WorkerInfo | None) -> None:
    worker._worker_info = info


@contextlib.contextmanager
def acting_as(info: WorkerInfo | None) -> Iterator[None]:
    outer = worker._worker_info
    try:
        worker._worker_info = info
        yield
    finally:
        worker._worker_info = outer  # no call, at which an interrupt could land


def reported_length(loader: Any) -> int | None:
    """What an `IterableDataset` said when the loader was last asked for its length."""
    return loader._IterableDataset_len_called  # type: ignore[no-any-return]


def takes_each_once(sampler: torch.utils.data.RandomSampler) -> bool:
    return not sampler.replacement and sampler._num_samples is None


def count_users(tensor: torch.Tensor) -> tuple[int, int]:
    """Those of the tensor and those of its memory, such as views, that Python does not count."""
    return tensor._use_count(), torch._C._storage_Use_Count(tensor.untyped_storage()._cdata)


def address_of(generator: torch.Generator) -> int:
    """Of the C++ object."""
    return generator._cdata  # type: ignore[attr-defined, no-any-return]


def process_group_store() -> Any:
    return torch.distributed.distributed_c10d._get_default_store()
