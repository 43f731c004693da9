"""One copy of an `IterableDataset`, set up as one of torch's workers would have it."""

import contextlib
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import IterDataPipe
from torch.utils.data.graph_settings import apply_random_seed

from loaderd._native import Key
from loaderd._sample_rng import current
from loaderd.torch._making import pickling
from loaderd.torch._making.stream_mark import Request
from loaderd.torch._objects import huggingface, own_state
from loaderd.torch._objects.history import History
from loaderd.torch._objects.stable_hash import stable_hash
from loaderd.torch._objects.walk import Found
from loaderd.torch._randomness.generators import (
    Generators,
    PrivateState,
    base_seed,
    changed_states,
    global_generators,
    seed_as_torch_does,
    seed_from_bases,
)
from loaderd.torch._randomness.held_generators import generators_among, used_objects
from loaderd.torch._torch_internals import WorkerInfo, acting_as, set_worker_info


@dataclass(frozen=True)
class Streams:
    """How a dataset is read, whatever the number of processes that read it."""

    count: int
    sees_workers: bool  # or `get_worker_info()` is None, as with `num_workers=0`


def _by_path(objects: list[Found]) -> dict[str, Any]:
    return {found.path: found.value for found in generators_among(objects)}


class StreamCopy:
    def __init__(
        self,
        dataset: Any,
        streams: Streams,
        init_fn: Callable[[int], None] | None,
        is_persistent: bool,
        shares_process: bool,
    ) -> None:
        self.dataset = dataset
        self.has_history = is_persistent or not streams.sees_workers
        self._streams = streams
        self._init_fn = init_fn
        self._is_persistent = is_persistent and streams.sees_workers
        self._globals = Generators(global_generators())
        self._info: WorkerInfo | None = None
        self._first_key: Key | None = None
        self._has_ended = False
        # Its own state is that of a pass's end, so its next pass may find nothing left of that.
        self.may_begin_ended = False
        # Generators in globals and closures are not copied with the dataset.
        shared = _by_path(self._objects()) if streams.sees_workers and shares_process else {}
        self._private = PrivateState(Generators(global_generators() | shared))
        self._shares_process = shares_process
        self._owns_globals = True

    @contextlib.contextmanager
    def active(self, owns_globals: bool) -> Iterator[None]:
        self._owns_globals = owns_globals
        if not (self._shares_process and owns_globals):
            yield
            return
        with acting_as(self._info), self._private:
            yield

    def begin_pass(self, key: Key, request: Request) -> bytes | None:
        """`key.index` is the stream's number. Returns its history so far."""
        is_new = self._first_key is None
        if is_new:
            self._initialise(key)
        if self._is_persistent:
            self._seed_again(key)
            if request.dataset_epoch is not None:
                self.dataset.set_epoch(request.dataset_epoch)
        elif not self._streams.sees_workers and self._owns_globals:
            seed_as_torch_does(self._globals, key)
            seed_from_bases(global_generators(), request.bases)
        current.key = key
        if isinstance(self.dataset, IterDataPipe):
            apply_random_seed(self.dataset, torch.Generator().manual_seed(base_seed(key)))
        self.history.forgive()
        if request.mark.start is not None and (is_new or request.is_loaded):
            self.restore_history(request.mark.start, request.is_strict)
            return request.mark.start
        return None if is_new else self.save_history(self._has_ended)

    def save_history(self, has_ended: bool) -> bytes | None:
        """Its own state would resume a pass that was cut short, so that counts only at an end."""
        self._has_ended = has_ended
        if not self.has_history:
            return None
        parts: dict[str, Any] = {
            "attributes": self.history.save(has_run=True),
            "generators": changed_states(self._held_at_first, self._held.save()),
        }
        if has_ended and not self.theirs.all:
            with contextlib.suppress(Exception):  # torch would not have asked for it
                parts["own"] = own_state.save(self.dataset)
        content = {name: part for name, part in parts.items() if part}
        return pickling.dumps(content) if content else None

    def restore_history(self, history: bytes, strict: bool) -> None:
        content = pickle.loads(history)
        self.history.restore(content.get("attributes", {}), strict)
        self._held.restore(content.get("generators", {}))
        own_state.load(self.dataset, content.get("own"))
        self.may_begin_ended = self._has_ended = "own" in content

    def _initialise(self, key: Key) -> None:
        if self._streams.sees_workers:
            # Persistent workers that start late, after a resume, must not differ for it.
            key = Key(key.seed, 0 if self._is_persistent else key.epoch, key.index, 0, 0)
            seed = seed_as_torch_does(self._globals, key)
            self._info = WorkerInfo(key.index, self._streams.count, seed, self.dataset)
            set_worker_info(self._info)
            if self._init_fn is not None:
                self._init_fn(key.index)
        self._as_initialised = self._globals.save()
        objects = self._objects()
        self.theirs = huggingface.Streams(objects)
        self.history = History(self.dataset, leave_out=self.theirs.all)
        held = _by_path(objects)
        self._held = Generators(held)
        self._held_at_first = self._held.save()
        self.generators = Generators(global_generators() | held)
        self._first_key = key

    def _objects(self) -> list[Found]:
        return used_objects({"dataset": self.dataset, "iter": self.dataset.__iter__})

    def _seed_again(self, key: Key) -> None:
        """Workers that `worker_init_fn` seeded alike, to share out one shuffle, stay alike."""
        assert self._first_key is not None
        seed_as_torch_does(self._globals, self._first_key)
        chosen = changed_states(self._globals.save(), self._as_initialised)
        seed_as_torch_does(self._globals, key)
        if key.epoch == 0:
            self._globals.restore(chosen)
        else:
            bases = {name: (stable_hash(state), key.epoch) for name, state in chosen.items()}
            seed_from_bases(global_generators(), bases)
