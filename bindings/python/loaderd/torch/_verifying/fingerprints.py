"""Reduces samples to a hash for each field, in the worker that made them."""

import dataclasses
import reprlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from loaderd.torch._objects.stable_hash import stable_hash

# A longer or deeper container is one field, such as a list of tokens.
_MAX_PARTS = 64
_MAX_DEPTH = 4


class Fingerprint(NamedTuple):
    hash: int
    summary: str


Fields = dict[str, Fingerprint]


@dataclasses.dataclass
class Fingerprinter:
    """A `collate_fn` that gives each sample's fields, and those of the user's own collation."""

    collate_fn: Callable[[Any], Any] | None

    def __call__(self, samples: Any) -> tuple[list[Fields], Fields]:
        if isinstance(samples, list):
            each, batch = [_fields(sample) for sample in samples], {}
        else:  # `__getitems__` has joined them already
            each, batch = [], _fields(samples)
        if self.collate_fn is not None:
            batch = _fields(self.collate_fn(samples))
        return each, batch


def first_mismatch(expected: Fields, found: Fields) -> tuple[str, str, str] | None:
    """The field's name, and what each side has there."""
    absent = Fingerprint(0, "absent")
    for name in expected | found:
        a, b = expected.get(name, absent), found.get(name, absent)
        if a.hash != b.hash:
            return name, a.summary, "something else" if a.summary == b.summary else b.summary
    return None


def _fields(value: Any) -> Fields:
    leaves = _leaves("", value, _MAX_DEPTH)
    return {path: Fingerprint(stable_hash(leaf), _summarise(leaf)) for path, leaf in leaves}


def _leaves(path: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    parts = _parts(value) if depth > 0 else {}
    if not parts:
        yield path, value
    for step, part in parts.items():
        yield from _leaves(path + step, part, depth - 1)


def _parts(value: Any) -> dict[str, Any]:
    """By how Python would spell the way to each."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f".{f.name}": getattr(value, f.name, None) for f in dataclasses.fields(value)}
    if not isinstance(value, Mapping | list | tuple) or len(value) > _MAX_PARTS:
        return {}
    if isinstance(value, Mapping):
        # Another key's text could hold an address.
        plain = all(isinstance(key, str | int) for key in value)
        return {f"[{key!r}]": part for key, part in value.items()} if plain else {}
    if hasattr(value, "_asdict"):
        return {f".{name}": part for name, part in value._asdict().items()}
    return {f"[{number}]": part for number, part in enumerate(value)}


def _summarise(value: Any) -> str:
    if isinstance(value, np.generic | np.ndarray | torch.Tensor):
        if getattr(value, "is_nested", False):
            return "a nested tensor"
        if all(side == 1 for side in value.shape):
            return reprlib.repr(value.item())
        kind = f"{str(value.dtype).removeprefix('torch.')}{list(value.shape)}"
        total = _total(value)
        return kind if total is None else f"{kind} with sum {total:.9g}"
    if value is None or isinstance(value, int | float | str | bytes | list | tuple):
        return reprlib.repr(value)
    return f"a {type(value).__name__}"


def _total(values: Any) -> float | None:
    if not isinstance(values, torch.Tensor):
        with np.errstate(all="ignore"):
            return float(values.sum(dtype=np.float64)) if values.dtype.kind in "biuf" else None
    if values.layout != torch.strided or values.is_quantized or values.is_complex():
        return None
    return float(values.detach().double().sum())
