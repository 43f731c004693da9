"""The state of each worker's copy of an indexed dataset that has a `state_dict`."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

from loaderd._native import Key
from loaderd.torch._making.failure import Failure
from loaderd.torch._objects import own_state
from loaderd.torch._randomness.generators import Generators, global_generators


class Noted(NamedTuple):
    """A batch, and its worker's state around it. None is the state that the worker started with."""

    batch: Any
    worker: int
    before: bytes | None
    after: bytes | None


class WorkerState:
    def __init__(self, dataset: Any, worker: int, saved: bytes | None) -> None:
        self._dataset = dataset
        self._worker = worker
        self._generators = Generators(global_generators())
        self._at_first = self._save()
        self._state = saved
        if saved is not None:
            own_state.load(dataset, pickle.loads(saved))

    def note(self, make: Callable[[], Any]) -> Noted:
        try:
            batch = make()
        except Exception as error:
            batch = Failure(error, self._worker)
        before, after = self._state, self._save()
        self._state = None if after == self._at_first else after
        return Noted(batch, self._worker, before, self._state)

    def _save(self) -> bytes:
        # Such a state is often just a global generator's, which each sample sets anyway.
        self._generators.seed(Key(0, 0, 0, 0, 0))
        return pickle.dumps(own_state.save(self._dataset))
