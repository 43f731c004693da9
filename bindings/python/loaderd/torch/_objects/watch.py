"""Tells whether a forked copy of a dataset would still act as the dataset itself does."""

import concurrent.futures
import operator
import threading
from typing import Any

from loaderd.torch._objects.walk import Found, namespace_of

# Of a longer container, only the length is watched.
_MAX_WATCHED_ITEMS = 256


class Watch:
    def __init__(self, objects: list[Found]) -> None:
        values = [each.value for each in objects]
        # A fork has none of them.
        self.uses_threads = any(
            isinstance(value, threading.Thread | concurrent.futures.Executor) for value in values
        )
        self._containers = [each for each in map(namespace_of, values) if each]
        self._containers += [value for value in values if type(value) in (dict, list)]
        self._lengths, self._items = self._look()

    def has_changed(self) -> bool:
        lengths, items = self._look()
        return lengths != self._lengths or any(map(operator.is_not, items, self._items))

    def _look(self) -> tuple[list[int], list[Any]]:
        items: list[Any] = []
        for each in self._containers:
            if len(each) <= _MAX_WATCHED_ITEMS:
                items += each.values() if isinstance(each, dict) else each
        return list(map(len, self._containers)), items
