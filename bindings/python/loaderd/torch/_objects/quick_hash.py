"""Hashes that tell whether data is the same as before, at less cost than it takes to make it."""

import os
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from loaderd import _native
from loaderd.torch._objects.stable_hash import stable_hash

_SKETCHED_ITEMS = 64
_SKETCHED_DEPTH = 3


def quick_hash(value: Any, previous: int = 0) -> int:
    """The same in every process."""
    return _native.hash_value(previous, value, _simplify)


def sketch(value: Any) -> int:
    """Of lengths and a few spread-out items, so it takes no longer for data that fills a disk."""
    return quick_hash(_thin_out(value, _SKETCHED_DEPTH))


def _simplify(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        try:
            value = value.numpy()
        except (TypeError, RuntimeError):  # NumPy lacks its type, layout or device
            return stable_hash(value)
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.hasobject or value.ndim == 0:
            item = value.tolist()
            return str(item) if isinstance(item, np.generic) else item
        return value.shape, np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytearray):
        return memoryview(value)
    if isinstance(value, set | frozenset):
        return sorted(map(quick_hash, value))
    try:
        return stable_hash(value)
    except Exception:  # a sample need not pickle
        return type(value).__name__


def _thin_out(value: Any, depth: int) -> Any:
    if value is None or isinstance(value, int | float | str | np.generic | os.PathLike):
        return value
    if isinstance(value, np.ndarray | torch.Tensor):
        if value.ndim == 0 or 0 in value.shape or getattr(value, "is_nested", False):
            return value if value.ndim == 0 else None
        steps = np.arange(_SKETCHED_ITEMS)
        return tuple(value.shape), value[tuple(steps * size // len(steps) for size in value.shape)]
    if depth == 0:
        return None
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, list | tuple | range | deque):
        return len(value), [_thin_out(item, depth - 1) for item in spread(value)]
    attributes = getattr(value, "__dict__", {}).values()
    return type(value).__name__, [_thin_out(item, 0) for item in attributes]


def spread(items: Sequence[Any]) -> list[Any]:
    count = min(len(items), _SKETCHED_ITEMS)
    return [items[step * len(items) // count] for step in range(count)]
