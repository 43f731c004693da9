"""Puts the user's own state into the types of JSON, and takes it out unchanged.

A pickle would do, but it would run code when a checkpoint is loaded.
"""

import base64
import math
import pathlib
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

_TAG = "loaderd.type"
_COLLECTIONS: dict[str, Any] = {kind.__name__: kind for kind in (tuple, set, frozenset, deque)}
_SCALARS = {type(None), bool, int, str}


def encode(value: Any, other: Callable[[Any], Any] = lambda value: value) -> Any:
    """`other` has the say on a value of any other type. By default it stays as it is."""

    def each(items: Any) -> list[Any]:
        return (
            list(items) if set(map(type, items)) <= _SCALARS else [encode(i, other) for i in items]
        )

    kind = type(value)
    if kind in _SCALARS or (kind is float and math.isfinite(value)):
        return value
    if kind is list:
        return each(value)
    if kind is dict and all(type(key) is str and key != _TAG for key in value):
        return dict(zip(value, each(value.values()), strict=True))
    if kind is dict:
        return _tagged("dict", each(value), each(value.values()))
    if kind in _COLLECTIONS.values() and getattr(value, "maxlen", None) is None:
        return _tagged(kind.__name__, each(value))
    if kind in (float, pathlib.PosixPath):
        return _tagged(kind.__name__, str(value))
    if kind in (bytes, bytearray):
        return _tagged(kind.__name__, base64.b64encode(value).decode())
    if kind is torch.Tensor and value.is_cpu and value.layout == torch.strided:
        content = value.detach().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()
        return _tagged("tensor", str(value.dtype), list(value.shape), encode(content))
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype.kind not in "OV":
        name = "array" if kind is np.ndarray else "number"
        return _tagged(name, value.dtype.str, list(value.shape), encode(value.tobytes()))
    return other(value)


def decode(value: Any) -> Any:
    if type(value) is list:
        return [decode(item) for item in value]
    if type(value) is not dict:
        return value
    if _TAG not in value:
        return {key: decode(item) for key, item in value.items()}
    name, parts = value[_TAG], decode(value["parts"])
    if name in _COLLECTIONS:
        return _COLLECTIONS[name](*parts)
    return _DECODERS[name](*parts)


def _tagged(name: str, *parts: Any) -> dict[str, Any]:
    return {_TAG: name, "parts": list(parts)}


def _to_array(dtype: str, shape: list[int], content: bytes) -> Any:
    return np.ndarray(shape, dtype, bytearray(content))


def _to_tensor(dtype: str, shape: list[int], content: bytes) -> torch.Tensor:
    flat = torch.from_numpy(_to_array("u1", [len(content)], content))
    kind = getattr(torch, dtype.removeprefix("torch."))
    return flat.view(kind).reshape(shape) if content else torch.empty(shape, dtype=kind)


_DECODERS: dict[str, Callable[..., Any]] = {
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "float": float,
    "PosixPath": pathlib.Path,
    "bytes": base64.b64decode,
    "bytearray": lambda text: bytearray(base64.b64decode(text)),
    "tensor": _to_tensor,
    "array": _to_array,
    "number": lambda *parts: _to_array(*parts)[()],
}
