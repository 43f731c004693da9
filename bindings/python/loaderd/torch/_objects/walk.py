"""Goes through all that an object holds, without running any code of the user's."""

import functools
import os
import types
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch

from loaderd.torch._randomness.generators import is_generator

_MAX_DEPTH = 16
# A longer container is the data itself, unless it begins with something that could draw.
_LONG_CONTAINER = 256
_OPAQUE = (str, bytes, int, float, type(None), type, types.ModuleType, np.ndarray, torch.Tensor)
# Common, and not worth a look through their classes.
_BARE = (tuple, list, dict, types.FunctionType, types.BuiltinFunctionType)
_METHODS = {types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType, property}
# Tables and their descriptions: many objects, and no generator.
_DATA_MODULES = ("pyarrow", "datasets.table", "datasets.info", "datasets.features")

Children = Callable[[Any], Iterable[tuple[object, Any]]]


class Found(NamedTuple):
    value: Any
    path: str  # the shortest one
    general_path: str  # with 0 for each number that is a dict's key, such as a worker's


class _NumberKey(int):
    pass


def walk(roots: Mapping[str, Any], children_of: Children) -> Iterator[Found]:
    _telling_members.cache_clear()  # a class may have been given a generator since
    seen = {}  # holds what it has seen, so that no address is used twice
    queue = deque((Found(root, path, path), 0) for path, root in roots.items())
    while queue:
        (value, path, general), depth = queue.popleft()
        if isinstance(value, np.random.Generator):
            value = value.bit_generator
        if isinstance(value, _OPAQUE) or id(value) in seen:
            continue
        seen[id(value)] = value
        if str(type(value).__module__).startswith(_DATA_MODULES):
            continue
        yield Found(value, path, general)
        is_leaf = is_generator(value) or isinstance(value, torch.utils.data.DataLoader)
        for name, child in () if is_leaf or depth == _MAX_DEPTH else children_of(value):
            step = 0 if isinstance(name, _NumberKey) else name
            queue.append((Found(child, f"{path}.{name}", f"{general}.{step}"), depth + 1))


def namespace_of(value: Any) -> dict[Any, Any]:
    """`vars`, or a new empty dict if there is none."""
    try:
        namespace = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return namespace if isinstance(namespace, dict) else {}


def children(value: Any) -> Iterator[tuple[object, Any]]:
    if isinstance(value, dict):
        if _may_hold_objects(dict.values(value)):
            for place, (key, item) in enumerate(dict.items(value)):
                yield _name_of(key, place), item
    elif type(value) in (list, tuple, deque) or isinstance(value, tuple):
        if _may_hold_objects(value):
            yield from enumerate(value)
    elif isinstance(value, functools.partial):
        yield from (("func", value.func), ("args", value.args), ("keywords", value.keywords))
    elif isinstance(value, types.MethodType | types.BuiltinMethodType):
        yield "self", value.__self__
    elif isinstance(value, types.FunctionType):
        yield from _captured(value)
    yield from _attributes(value)


def _name_of(key: object, place: int) -> object:
    """A key's text could hold an address, so only plain keys are part of a path."""
    if type(key) is int:
        return _NumberKey(0 if key == os.getpid() else key)
    return key if isinstance(key, str | int) else place


def _may_hold_objects(items: Any) -> bool:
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
    kind: type = type(value)
    for name, member in _telling_members(kind):
        if not isinstance(member, types.MemberDescriptorType) and name != "__dict__":
            yield name, member
            continue
        try:
            content = member.__get__(value)
        except AttributeError:  # an empty slot
            continue
        yield from list(content.items()) if name == "__dict__" else ((name, content),)


@functools.cache
def _telling_members(kind: type) -> list[tuple[str, Any]]:
    """Of a class and its bases: slots, the namespace, and generators."""
    return [
        (name, member)
        for base in kind.__mro__[:-1]
        for name, member in vars(base).items()
        if type(member) not in _METHODS
        and (
            name == "__dict__"
            or (isinstance(member, types.MemberDescriptorType) and not name.startswith("__"))
            or isinstance(member, np.random.Generator)
            or is_generator(member)
        )
    ]
