"""Moves a sample's large tensors into their rows of the batch as soon as the sample is made.

They are then still in the cache, their memory serves the next sample, and the workers that share a
first batch share its stacking too.
"""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from loaderd._native import Task
from loaderd.torch._making.pickling import is_dense
from loaderd.torch._torch_internals import count_users

_MIN_ROW_BYTES = 1 << 15


class Row(NamedTuple):
    """Says where a tensor of a sample lies."""

    name: Any  # its key or position in the sample
    number: int
    dtype: torch.dtype
    shape: tuple[int, ...]


def _count_holders(sample: Any, name: Any) -> tuple[int, ...]:
    return sys.getrefcount(sample), sys.getrefcount(sample[name]), *count_users(sample[name])


def _holders_in_box(box: list[Any], name: Any) -> tuple[int, ...]:
    return _count_holders(box[0], name)


# Of a tensor in a new sample, to which nothing but the sample's box leads.
_ALONE = _holders_in_box([[torch.empty(1, device="cpu")]], 0)


class Rows:
    """Of one task. The user's code must not be shown what it gives, which lies in the slot."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._memories: dict[int, tuple[torch.Tensor, set[int]]] = {}

    def move(self, place: int, box: list[Any], is_copied: bool = False) -> list[Row]:
        """Leaves None in `box[0]`, or a copy of it, for each tensor that it has moved.

        One that the dataset still holds may change before the batch is stacked, so it stays,
        unless the sample `is_copied` now in any case.
        """
        kind = type(box[0])
        if kind not in (tuple, list, dict):
            return []
        moved = []
        # A copy of the keys, since an iterator would count as a holder.
        for number, name in enumerate(list(box[0]) if kind is dict else range(len(box[0]))):
            if not _is_large(box[0][name]):
                continue
            if is_copied or (_holders_in_box(box, name) == _ALONE and _owns_memory(box[0][name])):
                moved += self._put(place, number, name, box[0][name])
        if moved:
            box[0] = _with(box[0], {row.name: None for row in moved})
        return moved

    def restore(self, place: int, sample: Any, moved: Sequence[Row]) -> Any:
        """The sample, with views of its rows."""
        return _with(sample, {row.name: self._view(place, row) for row in moved})

    def stack(self, tensors: Sequence[torch.Tensor]) -> torch.Tensor | None:
        """The tensor that they are the rows of, once any that stayed behind are copied there."""
        first = tensors[0]
        if any(tensor.shape != first.shape for tensor in tensors):
            return None
        for memory, places in self._memories.values():
            if memory.nbytes != first.nbytes * len(tensors):
                continue
            start, size = memory.data_ptr(), first.nbytes
            if not all(tensors[n].data_ptr() == start + n * size for n in places):
                continue
            result = memory.view(first.dtype).view(len(tensors), *first.shape)
            for place, tensor in enumerate(tensors):
                if place not in places:
                    result[place] = tensor
            return result
        return None

    def _put(self, place: int, number: int, name: Any, tensor: torch.Tensor) -> list[Row]:
        is_put = self._task.put_row(number, place, tensor.data_ptr(), tensor.nbytes)
        return [Row(name, number, tensor.dtype, tuple(tensor.shape))] if is_put else []

    def _view(self, place: int, row: Row) -> torch.Tensor:
        size = torch.Size(row.shape).numel() * row.dtype.itemsize
        if row.number not in self._memories:
            memory = torch.frombuffer(self._task.rows(row.number, size), dtype=torch.uint8)
            self._memories[row.number] = memory, set()
        memory, places = self._memories[row.number]
        places.add(place)
        return memory[place * size : (place + 1) * size].view(row.dtype).view(row.shape)


def _is_large(value: Any) -> bool:
    return (
        type(value) is torch.Tensor
        and is_dense(value)
        and value.nbytes >= _MIN_ROW_BYTES
        and value.is_contiguous()
        and not (value.is_conj() or value.is_neg())
    )


def _owns_memory(tensor: torch.Tensor) -> bool:
    """Unlike one that was made from an array or a buffer."""
    return bool(tensor.untyped_storage().resizable())


def _with(sample: Any, changes: dict[Any, Any]) -> Any:
    if not changes:
        return sample
    if type(sample) is dict:
        return sample | changes
    return type(sample)(changes.get(place, item) for place, item in enumerate(sample))
