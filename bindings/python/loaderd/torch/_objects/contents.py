"""A fingerprint of which samples a Python dataset has, without reading any."""

import json
import os
from typing import Any

import numpy as np
import torch
from torch.utils.data import TensorDataset

from loaderd._dataset import Dataset
from loaderd.torch._objects import huggingface
from loaderd.torch._objects.quick_hash import quick_hash, sketch
from loaderd.torch._objects.walk import namespace_of

# Where torch's, torchvision's and most people's datasets keep their parts, and their lists.
_PARTS = ("dataset", "datasets", "subset", "python_parts")
_LISTS = ("indices", "samples", "targets", "labels")
_MAX_DEPTH = 8
# Of a larger array, a few items stand for all.
_MAX_HASHED_BYTES = 1 << 26


def fingerprint(dataset: Any) -> str | None:
    """None if nothing is known of it but its length."""
    facts = _facts(dataset, _MAX_DEPTH)
    return f"{quick_hash(facts):016x}" if facts else None


def _facts(dataset: Any, depth: int) -> list[Any]:
    if isinstance(dataset, Dataset) and not dataset.python_parts:
        info = json.loads(dataset._handle.info())
        return [info["dataset"], info["pipeline"]]
    if isinstance(dataset, list | tuple | range | np.ndarray | torch.Tensor):
        return [_hash_list(dataset)]
    if isinstance(dataset, TensorDataset):
        return list(map(_hash_list, dataset.tensors))
    if (rows := huggingface.chosen_rows(dataset)) is not None:
        return [quick_hash(rows[0]), _portable(rows[1])]
    attributes = namespace_of(dataset)
    facts = [_hash_list(attributes[name]) for name in _LISTS if name in attributes]
    for name in _PARTS if depth > 0 else ():
        parts = attributes.get(name)
        if isinstance(parts, dict):
            parts = list(parts.values())
        for part in parts if name.endswith("s") and isinstance(parts, list | tuple) else [parts]:
            facts += [] if part is None else _facts(part, depth - 1)
    return facts


def _hash_list(items: Any) -> int | None:
    if isinstance(items, np.ndarray | torch.Tensor) and items.nbytes <= _MAX_HASHED_BYTES:
        return quick_hash(items)
    if not isinstance(items, list | tuple) or not items:
        return sketch(items) if isinstance(items, range | np.ndarray | torch.Tensor) else None
    return quick_hash(items if isinstance(items[0], int) else list(map(_portable, items)))


def _portable(item: Any) -> Any:
    """An item's numbers and names. A path keeps its last two parts, so that moved data resumes."""
    if isinstance(item, str | os.PathLike):
        return str(item).rsplit("/", 2)[-2:]
    if isinstance(item, tuple | list | dict):
        parts = list(item.values()) if isinstance(item, dict) else item
        return [_portable(part) for part in parts[:4]]
    if isinstance(item, np.ndarray | torch.Tensor):
        return item if item.ndim == 0 else tuple(item.shape)
    return item if isinstance(item, int | float | np.generic) else None
