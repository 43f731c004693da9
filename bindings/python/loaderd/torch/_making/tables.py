"""Takes a whole batch of a `TensorDataset` at once, which needs no seeding."""

from typing import Any

import torch
from torch.utils.data import Subset, TensorDataset

from loaderd._native import Task
from loaderd.torch._making.collate import Allocate, has_user_collation, take_rows
from loaderd.torch._making.pickling import is_dense
from loaderd.torch._settings import Setup


def is_table(setup: Setup) -> bool:
    settings, dataset = setup.settings, setup.dataset
    while type(dataset) is Subset:
        dataset = dataset.dataset
    return (
        type(dataset) is TensorDataset
        and setup.collates_by_default
        and not (settings.digest or settings.replaces or settings.batch_transform is not None)
        and not has_user_collation()
    )


def take_batch(dataset: Any, task: Task, allocate: Allocate | None) -> list[torch.Tensor] | None:
    """None if anything is unusual. The samples then give the batch, or the error, one by one."""
    if task.payload():
        return None
    try:
        indices = task.indices()
        while type(dataset) is Subset:
            dataset, indices = dataset.dataset, [dataset.indices[index] for index in indices]
        rows = torch.tensor(indices, device="cpu")
        is_plain = all(type(table) is torch.Tensor and is_dense(table) for table in dataset.tensors)
        if is_plain and rows.dtype is torch.int64 and rows.ndim == 1:
            return [take_rows(table, rows, allocate) for table in dataset.tensors]
    except (IndexError, KeyError, RuntimeError, TypeError, ValueError):
        pass
    return None
