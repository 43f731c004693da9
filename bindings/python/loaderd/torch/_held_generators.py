"""Finds the generators that a dataset, its transforms or a sampler hold."""

import functools
import itertools
import types
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from loaderd.torch._generators import global_generators, is_generator

_MAX_DEPTH = 16
# A longer container is the data itself, unless it begins with something that could draw.
_LONG_CONTAINER = 256
_OPAQUE = (str, bytes, int, float, type(None), type, types.ModuleType, np.ndarray, torch.Tensor)


def held_generators(roots: Mapping[str, Any]) -> dict[str, Any]:
    """Each generator under the shortest path of attributes that leads to it from `roots`."""
    found = {}
    # Holds what it has seen, so that no address is used twice.
    seen = {id(generator): generator for generator in global_generators().values()}
    queue = deque((path, root, 0) for path, root in roots.items())
    while queue:
        path, value, depth = queue.popleft()
        if isinstance(value, np.random.Generator):
            value = value.bit_generator
        if isinstance(value, _OPAQUE) or id(value) in seen:
            continue
        seen[id(value)] = value
        if is_generator(value):
            found[path] = value
        elif depth < _MAX_DEPTH and not isinstance(value, torch.utils.data.DataLoader):
            queue.extend((f"{path}.{name}", child, depth + 1) for name, child in _children(value))
    return found


def _children(value: Any) -> Iterator[tuple[object, Any]]:
    if isinstance(value, dict):
        if _may_hold_generators(dict.values(value)):
            # A key's text could hold an address, so only plain keys name a stream.
            for place, (key, item) in enumerate(dict.items(value)):
                yield (key if isinstance(key, str | int) else place), item
    elif type(value) in (list, tuple, deque) or isinstance(value, tuple):
        if _may_hold_generators(value):
            yield from enumerate(value)
    elif isinstance(value, functools.partial):
        yield from (("func", value.func), ("args", value.args), ("keywords", value.keywords))
    elif isinstance(value, types.MethodType | types.BuiltinMethodType):
        yield "self", value.__self__
    elif isinstance(value, types.FunctionType):
        yield from _captured(value)
    yield from _attributes(value)


def _may_hold_generators(items: Any) -> bool:
    if len(items) <= _LONG_CONTAINER:
        return True
    first = next(iter(items))
    kinds = (torch.utils.data.Dataset, np.random.Generator)
    return callable(first) or isinstance(first, kinds) or is_generator(first)


def _captured(function: types.FunctionType) -> Iterator[tuple[object, Any]]:
    yield "defaults", function.__defaults__
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield name, cell.cell_contents
        except ValueError:  # not assigned yet
            continue


def _attributes(value: Any) -> Iterator[tuple[str, Any]]:
    """Reads them without running any property or `__getattr__` of the user's."""
    members = itertools.chain.from_iterable(vars(kind).items() for kind in type(value).__mro__)
    for name, member in members:
        is_slot = isinstance(member, types.MemberDescriptorType) and not name.startswith("__")
        if not (is_slot or name == "__dict__"):
            if isinstance(member, np.random.Generator) or is_generator(member):
                yield name, member
            continue
        try:
            content = member.__get__(value)
        except AttributeError:  # an empty slot
            continue
        yield from ((name, content),) if is_slot else list(content.items())
