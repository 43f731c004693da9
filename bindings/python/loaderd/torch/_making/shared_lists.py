"""Streams in one process share the lists in globals and closures, which workers would not."""

from typing import Any

from loaderd._errors import ArgumentError
from loaderd.torch._objects.quick_hash import sketch
from loaderd.torch._randomness.held_generators import used_objects


class SharedLists:
    def __init__(self, dataset: Any) -> None:
        # The copies' own lists are not among those of the original.
        objects = used_objects({"dataset": dataset, "iter": dataset.__iter__})
        self._lists = {each.path: each.value for each in objects if type(each.value) is list}
        self._seen = self._look()
        self._reordered_by: dict[str, int] = {}

    def check(self, stream: int, count: int) -> None:
        """After a stream's first turn. A change that only the first makes, as a sort, is safe."""
        before, self._seen = self._seen, self._look()
        for path, (length, content) in self._seen.items():
            is_reordered = length == before[path][0] and content != before[path][1]
            if is_reordered and self._reordered_by.setdefault(path, stream) != stream:
                raise ArgumentError(
                    f"streams that share a process each change the list `{path.split('.')[-1]}`, "
                    "which is in a global or a closure, so samples would be repeated or missed; "
                    f"shuffle a copy of it, or pass num_workers={count}"
                )

    def _look(self) -> dict[str, tuple[int, int]]:
        return {path: (len(each), sketch(each)) for path, each in self._lists.items()}
