"""Finds the generators that a dataset, its transforms or a sampler hold."""

import functools
import itertools
import sys
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

from loaderd.torch._generators import global_generators, is_generator

_MAX_DEPTH = 16
# A longer container is the data itself, unless it begins with something that could draw.
_LONG_CONTAINER = 256
_OPAQUE = (str, bytes, int, float, type(None), type, types.ModuleType, np.ndarray, torch.Tensor)
# Common, and not worth a look through their classes.
_BARE = (tuple, list, dict, types.FunctionType, types.BuiltinFunctionType)
# What a loader calls on a dataset or a transform.
_ENTRY_POINTS = ("__getitem__", "__getitems__", "__call__", "forward")
# Their code is long, and reaches no generator but the global ones.
_KNOWN_PACKAGES = sys.stdlib_module_names | {"numpy", "torch", "PIL", "loaderd"}

_Children = Callable[[Any], Iterable[tuple[object, Any]]]


def held_generators(roots: Mapping[str, Any]) -> dict[str, Any]:
    """Each generator under the shortest path of attributes that leads to it from `roots`."""
    return _search(roots, _children)


def used_generators(roots: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are held, and those in globals and class attributes that their code names."""
    held = held_generators(roots)
    known = set(map(id, held.values()))
    reached = _search(roots, lambda value: itertools.chain(_children(value), _named(value)))
    return {path: each for path, each in reached.items() if id(each) not in known} | held


def _search(roots: Mapping[str, Any], children: _Children) -> dict[str, Any]:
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
            queue.extend((f"{path}.{name}", child, depth + 1) for name, child in children(value))
    return found


def _named(value: Any) -> Iterator[tuple[object, Any]]:
    """What calling or indexing `value` could look up by name, outside the object itself."""
    if isinstance(value, types.MethodType):
        yield "function", value.__func__
        yield from _members(type(value.__self__), _names_in(value.__func__))
    elif isinstance(value, types.FunctionType):
        names = _names_in(value)
        for name, item in _look_up(value.__globals__, names):
            yield name, item
            if isinstance(item, type):
                yield from ((f"{name}.{n}", member) for n, member in _members(item, names))
            elif isinstance(item, types.ModuleType) and not _is_known(vars(item)):
                yield from ((f"{name}.{n}", member) for n, member in _look_up(vars(item), names))
    else:
        yield from _members(type(value), _ENTRY_POINTS)


def _members(kind: type, names: Iterable[str]) -> Iterator[tuple[str, Any]]:
    """The class attributes of these names in all bases, and those that such methods name."""
    wanted = list(names)
    for name in wanted:
        owners = (vars(base) for base in kind.__mro__ if name in vars(base))
        for place, namespace in enumerate(owners):
            member = namespace[name]
            if isinstance(member, staticmethod | classmethod):
                member = member.__func__
            elif isinstance(member, property):
                member = member.fget
            yield f"{name} {place}", member
            wanted += [each for each in _names_in(member) if each not in wanted]


def _look_up(namespace: Mapping[str, Any], names: Iterable[str]) -> list[tuple[str, Any]]:
    return [(name, namespace[name]) for name in names if name in namespace]


def _is_known(module_globals: Mapping[str, Any]) -> bool:
    return str(module_globals.get("__name__")).partition(".")[0] in _KNOWN_PACKAGES


def _names_in(function: Any) -> list[str]:
    if not isinstance(function, types.FunctionType) or _is_known(function.__globals__):
        return []
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return list(dict.fromkeys(name for code in codes for name in code.co_names))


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
    if type(value) in _BARE:
        yield from list(getattr(value, "__dict__", {}).items())
        return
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
