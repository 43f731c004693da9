"""Finds the generators that a dataset, its transforms or a sampler hold."""

import itertools
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from loaderd.torch._objects.walk import Found, children, walk
from loaderd.torch._randomness.generators import global_generators, is_generator

# What a loader calls on a dataset or a transform.
_ENTRY_POINTS = ("__getitem__", "__getitems__", "__call__", "forward")
# Their code is long, and reaches no generator but the global ones.
_KNOWN_PACKAGES = sys.stdlib_module_names | {"numpy", "torch", "PIL", "loaderd", "datasets"}


def held_generators(roots: Mapping[str, Any]) -> dict[str, Any]:
    """Each generator under the shortest path of attributes that leads to it from `roots`."""
    return {each.path: each.value for each in generators_among(walk(roots, children))}


def used_objects(roots: Mapping[str, Any]) -> list[Found]:
    """Those that are held, and then those in globals and class attributes that their code names."""
    held = list(walk(roots, children))
    known = {id(each.value) for each in held}
    reached = walk(roots, lambda value: itertools.chain(children(value), _named(value)))
    return held + [each for each in reached if id(each.value) not in known]


def generators_among(objects: Iterable[Found]) -> list[Found]:
    """All but the global ones."""
    everyones = set(map(id, global_generators().values()))
    return [
        each for each in objects if is_generator(each.value) and id(each.value) not in everyones
    ]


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
