"""torch's default collation, with tensors stacked straight into a slot."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

from loaderd._native import prefer_huge_pages
from loaderd.torch._making.pickling import is_dense
from loaderd.torch._making.rows import Rows
from loaderd.torch._torch_internals import collate, collate_tensor_fn, default_collate_fn_map

# Smaller tensors are copied out of the slot anyway.
_IN_PLACE_BYTES = 1 << 16
# A larger tensor tends to get new memory, whose page faults cost more than filling it.
_MAPPED_BYTES = 1 << 22

Allocate = Callable[[int], memoryview]


def collate_by_default(
    samples: Sequence[Any], allocate: Allocate | None, rows: Rows | None = None
) -> Any:
    functions = dict(default_collate_fn_map)
    if functions[torch.Tensor] in (collate_tensor_fn, _stack_privately):
        functions[torch.Tensor] = lambda batch, collate_fn_map: _stack(batch, allocate, rows)
    return collate(samples, collate_fn_map=functions)


def has_user_collation() -> bool:
    """Whether a function has been added to torch's table of how to collate each type."""
    modules = {getattr(function, "__module__", "") for function in default_collate_fn_map.values()}
    return not modules <= {collate.__module__, __name__}


def keep_out_of_dev_shm() -> None:
    """In a worker, `default_collate` would make a shared segment for every tensor."""
    if default_collate_fn_map[torch.Tensor] is collate_tensor_fn:
        default_collate_fn_map[torch.Tensor] = _stack_privately


def _stack_privately(batch: Sequence[torch.Tensor], collate_fn_map: Any = None) -> torch.Tensor:
    return torch.stack(tuple(batch))


def _stack(
    batch: Sequence[torch.Tensor], allocate: Allocate | None, rows: Rows | None
) -> torch.Tensor:
    first = batch[0]
    if first.is_nested or first.layout != torch.strided:
        return collate_tensor_fn(batch)  # type: ignore[no-any-return]
    size = first.nbytes * len(batch)
    if size < _IN_PLACE_BYTES or not all(
        type(t) is torch.Tensor and t.dtype == first.dtype and is_dense(t) for t in batch
    ):
        # Contiguous as in a slot, since a model's results can depend on the memory format.
        return torch.stack(tuple(batch)).contiguous()
    if rows is not None and (result := rows.stack(batch)) is not None:
        return result
    return torch.stack(tuple(batch), out=_allocate_like(first, len(batch), allocate))


def take_rows(
    table: torch.Tensor, indices: torch.Tensor, allocate: Allocate | None
) -> torch.Tensor:
    """As collating `table[index]` for each index."""
    if table[0].nbytes * len(indices) < _IN_PLACE_BYTES:
        return table.index_select(0, indices).contiguous()
    return torch.index_select(
        table, 0, indices, out=_allocate_like(table[0], len(indices), allocate)
    )


def _allocate_like(row: torch.Tensor, count: int, allocate: Allocate | None) -> torch.Tensor:
    shape = (count, *row.shape)
    if allocate is not None:
        return torch.frombuffer(allocate(row.nbytes * count), dtype=row.dtype).view(shape)
    result = row.new_empty(shape)
    if result.nbytes >= _MAPPED_BYTES:
        prefer_huge_pages(result.data_ptr(), result.nbytes)
    return result
