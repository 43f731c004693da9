"""The generators that are seeded for each sample."""

from collections.abc import Mapping
from typing import Any

from loaderd._native import Key
from loaderd._sample_rng import current
from loaderd.torch._objects.walk import Found, namespace_of
from loaderd.torch._randomness.generators import Generators, global_generators, state_hash
from loaderd.torch._randomness.held_generators import generators_among, used_objects

# A larger container is a cache of samples, and is not watched for generators.
_MAX_WATCHED_ITEMS = 16


class SampleGenerators:
    def __init__(self, roots: Mapping[str, Any], with_globals: bool) -> None:
        self._roots = roots
        self._by_name = global_generators() if with_globals else {}
        self._streams: dict[str, str] = {}
        self._search(is_late=False)

    def seed(self, key: Key) -> None:
        current.key, current.made = key, None
        self.all.seed(key)

    def find_new(self) -> bool:
        """Whether the user's code has made one on first use. What it drew was not seeded."""
        return self._look() != self._seen and self._search(is_late=True)

    def _search(self, is_late: bool) -> bool:
        objects = used_objects(self._roots)
        known = set(map(id, self._by_name.values()))
        new = [each for each in generators_among(objects) if id(each.value) not in known]
        # Twins keep an image and its mask in step, so they share a stream.
        firsts: dict[int, str] = {}
        for value, path, general_path in new:
            self._by_name[path] = value
            stream = general_path if is_late else path
            self._streams[path] = firsts.setdefault(state_hash(value), stream)
        self.all = Generators(self._by_name, self._streams)
        self._watch(objects)
        return bool(new)

    def _watch(self, objects: list[Found]) -> None:
        """A new generator goes into a new entry, or one that was None."""
        values = [each.value for each in objects]
        spaces = [namespace_of(value) for value in values if not isinstance(value, dict)]
        containers = [value for value in values if type(value) in (dict, list)]
        self._sized = [each for each in spaces if each] + [
            each for each in containers if len(each) <= _MAX_WATCHED_ITEMS
        ]
        self._unset = [
            (each, name) for each in spaces for name, item in each.items() if item is None
        ]
        self._seen = self._look()

    def _look(self) -> tuple[list[int], list[bool]]:
        return list(map(len, self._sized)), [each.get(name) is None for each, name in self._unset]
