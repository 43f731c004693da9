"""A hash of a Python value that is the same in every process, which `hash` is not."""

import os
import struct
import types
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch

from loaderd import _native


def stable_hash(value: Any) -> int:
    return _hash(value, [])


def _hash(value: Any, enclosing: list[int]) -> int:
    if isinstance(value, torch.Tensor):
        return _hash_tensor(value, enclosing)
    if isinstance(value, np.generic):
        value = value.item() if value.dtype.itemsize <= 8 else str(value)
    if value is None or isinstance(value, int | float | complex):
        return _tagged("number", repr(value).encode())
    if isinstance(value, str | os.PathLike):
        return _tagged("text", str(value).encode(errors="surrogatepass"))
    if isinstance(value, bytes | bytearray):
        return _tagged("bytes", value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        flat = np.ascontiguousarray(value).reshape(-1)
        return _tagged(f"{value.dtype.name}{value.shape}", flat.view(np.uint8))
    if isinstance(value, type | types.FunctionType | types.BuiltinFunctionType):
        return _tagged("name", value.__qualname__.encode())
    if id(value) in enclosing:
        return _tagged("cycle", b"")
    enclosing.append(id(value))
    hashes = [_hash(part, enclosing) for part in _parts(value)]
    enclosing.pop()
    if isinstance(value, set | frozenset | Mapping):
        hashes.sort()
    return _tagged("parts", struct.pack(f"<{len(hashes)}Q", *hashes))


def _hash_tensor(tensor: torch.Tensor, enclosing: list[int]) -> int:
    if tensor.is_nested:
        return _hash(tensor.unbind(), enclosing)
    if tensor.layout != torch.strided:
        sparse = tensor.to_sparse().coalesce()
        return _hash((tuple(sparse.shape), sparse.indices(), sparse.values()), enclosing)
    plain = tensor.as_subclass(torch.Tensor).detach().cpu().resolve_conj().resolve_neg()
    plain = plain.int_repr() if plain.is_quantized else plain
    name = f"{str(plain.dtype).removeprefix('torch.')}{tuple(plain.shape)}"
    flat = plain.contiguous().as_strided((plain.numel(),), (1,))
    return _tagged(name, flat.view(torch.uint8).numpy())


def _parts(value: Any) -> Iterable[Any]:
    if isinstance(value, Mapping):
        return value.items()
    if isinstance(value, list | tuple | set | frozenset):
        return value
    # What pickling would store, without its trace of which objects are one and the same.
    reduced = value.__reduce_ex__(4)
    if isinstance(reduced, str):
        return [reduced]
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]


def _tagged(tag: str, content: object) -> int:
    return _native.hash(_native.hash(0, tag.encode()), content)
