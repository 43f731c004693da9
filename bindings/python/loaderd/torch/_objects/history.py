"""What a sampler or a stream keeps from one pass to the next, such as a list that it shuffles."""

import contextlib
import io
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np
import torch

from loaderd._errors import StateError
from loaderd.torch._objects import own_state, plain
from loaderd.torch._objects.quick_hash import sketch
from loaderd.torch._objects.walk import children, namespace_of, walk

# A state holds an attribute of at most this many items. Of a larger one it holds a hash.
_MAX_ITEMS = 1 << 21
_CONTAINERS = (list, dict, deque)


class History:
    """The attributes that have changed, of an object and of those inside it.

    One that was unset at first is left out, and so is a flag: those are made on first use. So is
    one that was empty, unless it has come to hold numbers that a state has room for.
    """

    def __init__(self, root: Any, leave_out: Iterable[Any] = ()) -> None:
        ignored = set(map(id, leave_out))

        def inside(value: Any) -> list[tuple[object, Any]]:
            return [(n, c) for n, c in children(value) if id(c) not in ignored and _is_part(c)]

        self._name = type(root).__name__
        self._is_stateful = own_state.is_stateful(root)
        self._places = {
            f"{found.path}.{name}": (namespace_of(found.value), name)
            for found in walk({} if id(root) in ignored else {"": root}, inside)
            for name, value in namespace_of(found.value).items()
            if (_may_change(value) or _is_opaque_iterator(value)) and id(value) not in ignored
        }
        values = {path: self._read(path) for path in self._places}
        self._were_empty = {p for p, v in values.items() if isinstance(v, _CONTAINERS) and not v}
        self._iterators = {p: v for p, v in values.items() if _is_opaque_iterator(v)}
        self._changed: set[str] = set()
        self.forgive()

    def leave_out(self, owner: Any, name: str) -> None:
        place = namespace_of(owner)
        self._places = {
            path: each
            for path, each in self._places.items()
            if each[0] is not place or each[1] != name
        }
        self.forgive()

    def forgive(self) -> None:
        """Takes no notice of the changes since the last `save`."""
        self._sketches = {path: sketch(self._read(path)) for path in self._places}
        self._numbers = {p: self._read(p) for p in self._places if type(self._read(p)) is int}

    def save(self, has_run: bool) -> dict[str, Any]:
        self._changed |= {p for p in self._places if sketch(self._read(p)) != self._sketches[p]}
        entries = {
            path: _describe(self._read(path))
            for path in sorted(self._changed - self._iterators.keys())
            if path not in self._were_empty or _holds_numbers(self._read(path))
        }
        entries = {p: e for p, e in entries.items() if "value" in e or p not in self._were_empty}
        if has_run and not self._is_stateful:
            # There is no telling how far it has been read, so no hash will ever match.
            entries |= {p: {"hash": ""} for p, v in self._iterators.items() if self._read(p) is v}
        return entries

    def numbers(self) -> dict[str, Any]:
        """A part of what `save` gives, and cheap enough for every batch."""
        now = {path: self._read(path) for path in self._numbers}
        return {p: {"value": n} for p, n in now.items() if type(n) is int and n != self._numbers[p]}

    def undo_counts(self) -> None:
        """Puts its whole numbers back as they were at first."""
        for path in self.numbers():
            _write(*self._places[path], self._numbers[path])

    def restore(self, saved: Mapping[str, Any], strict: bool) -> None:
        # Values first, since they may lie inside an attribute that has only a hash.
        for path, entry in sorted(saved.items(), key=lambda each: "hash" in each[1]):
            if path not in self._places:
                continue
            self._changed.add(path)
            if "value" in entry:
                _write(*self._places[path], plain.decode(entry["value"]))
            elif strict and not self._is_stateful and entry["hash"] != _hash(self._read(path)):
                raise StateError(
                    f"earlier epochs changed `{path[1:]}` of this {self._name}, and a state cannot "
                    "hold that; give the class state_dict and load_state_dict, or pass "
                    "strict_resume=False to go on in another order"
                )

    def _read(self, path: str) -> Any:
        namespace, name = self._places[path]
        return namespace.get(name)


def _is_part(value: Any) -> bool:
    """Another sampler or stream, or a container of them, and not the model or its trainer."""
    is_stage = str(type(value).__module__).startswith("webdataset.")
    return (is_stage or hasattr(type(value), "__iter__")) and not isinstance(value, torch.nn.Module)


def _write(namespace: dict[str, Any], name: str, value: Any) -> None:
    """In place if it can be, since the script may hold the same list."""
    old = namespace.get(name)
    if type(old) is type(value) is dict:
        old.clear()
        old.update(value)
    elif type(old) is type(value) is list:
        old[:] = value
    else:
        namespace[name] = value


def _may_change(value: Any) -> bool:
    if isinstance(value, np.ndarray | torch.Tensor):
        return _count(value) > 0
    return isinstance(value, _CONTAINERS) or _is_number(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def _holds_numbers(value: Any) -> bool:
    """Such as indices or tokens that are left over, and not a cache of paths or samples."""
    if isinstance(value, (*_CONTAINERS, tuple)):
        items = value.values() if isinstance(value, dict) else value
        return not value or _holds_numbers(next(iter(items)))
    return _is_number(value)


def _is_opaque_iterator(value: Any) -> bool:
    """Its place is in no attribute. A file is left out, since a pass can rewind it."""
    is_iterator = isinstance(value, Iterator) and not isinstance(value, io.IOBase)
    return is_iterator and not namespace_of(value) and not own_state.is_stateful(value)


def _count(value: Any) -> int:
    if isinstance(value, np.ndarray | torch.Tensor):
        return value.size if isinstance(value, np.ndarray) else value.numel()
    if not isinstance(value, (*_CONTAINERS, tuple)) or not value:
        return 1
    return len(value) * _count(next(iter(value.values() if isinstance(value, dict) else value)))


def _describe(value: Any) -> dict[str, Any]:
    def refuse(_: Any) -> NoReturn:
        raise TypeError

    with contextlib.suppress(TypeError):
        if _count(value) <= _MAX_ITEMS:
            return {"value": plain.encode(value, refuse)}
    return {"hash": _hash(value)}


def _hash(value: Any) -> str:
    return f"{sketch(value):x}"
