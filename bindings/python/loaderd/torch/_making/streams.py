"""Makes the batches of an `IterableDataset`. Each process has some of its streams."""

import contextlib
import copy
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from torch.utils.data import default_collate, default_convert

from loaderd._errors import ArgumentError
from loaderd._native import Key, Task
from loaderd._sample_rng import current
from loaderd.torch._making.collate import Allocate, collate_by_default
from loaderd.torch._making.failure import Cancelled, Failure
from loaderd.torch._making.shared_lists import SharedLists
from loaderd.torch._making.stream_copy import StreamCopy, Streams
from loaderd.torch._making.stream_mark import Exhausted, Request, Stretch, Turn
from loaderd.torch._making.stream_pass import StreamPass, noted_as_replayed
from loaderd.torch._objects.stable_hash import stable_hash
from loaderd.torch._randomness.generators import Generators, PrivateState, global_generators
from loaderd.torch._settings import Setup


@dataclass
class StreamMaker:
    setup: Setup
    streams: Streams
    init_fn: Callable[[int], None] | None
    # By stream. The trainer's outlast this, so that a dataset with no workers keeps its history.
    copies: dict[int, StreamCopy]

    def start(self, worker: int) -> None:
        self._worker, self._owns_globals = worker, True
        self._passes: dict[int, tuple[int, StreamPass]] = {}
        self._globals = Generators(global_generators())
        self._shared: SharedLists | None = None
        if self.streams.sees_workers and self.streams.count > max(self.setup.num_workers, 1):
            self._shared = SharedLists(self.setup.dataset)

    def start_in_trainer(self) -> None:
        self.start(0)

    @contextlib.contextmanager
    def in_trainer(self, owns_generators: bool) -> Iterator[None]:
        self._owns_globals = owns_generators
        yield

    def make_samples(self, task: Task) -> None:
        raise AssertionError("a stream's batches are never split")

    def make(self, task: Task) -> Turn:
        (key,) = task.keys()
        request: Request = pickle.loads(task.payload())
        turn, number = divmod(key.index, self.streams.count)
        self._key = Key(key.seed, key.epoch, number, 0, 0)
        self._replay_failure: Failure | None = None
        self._drop_spoiled_copy(number, turn)
        try:
            stream = self._copy(number)
        except Exception as error:
            return Turn(Failure(error, number), number, None, None)
        with stream.active(self._owns_globals):
            try:
                run = self._pass_at(turn, stream, request, task)
            except Exception as error:
                return Turn(Failure(error, number), number, None, None)
            before = run.mark.check
            batch, real_rows = self._take_turn(run, task)
        self._passes[number] = request.pass_name, run
        if self.setup.settings.digest and not isinstance(batch, Exhausted | Failure):
            task.record(0, key.index, stable_hash(batch), "")
        return Turn(batch, number, before, run.mark, real_rows, self._replay_failure)

    def _drop_spoiled_copy(self, number: int, turn: int) -> None:
        """An interrupted turn is taken again, from a copy that is as new as a new worker's."""
        _, run = self._passes.get(number, (None, None))
        is_spoiled = run is None or run.mark.turns > turn
        if is_spoiled and self.setup.num_workers == 0 and self.streams.sees_workers:
            self.copies.pop(number, None)
            self._passes.pop(number, None)

    def _copy(self, number: int) -> StreamCopy:
        setup, streams = self.setup, self.streams
        if number not in self.copies:
            is_alone = streams.count <= setup.num_workers
            dataset = setup.dataset if is_alone or not streams.sees_workers else self._deep_copy()
            self.copies[number] = StreamCopy(
                dataset, streams, self.init_fn, setup.persistent_workers, not is_alone
            )
        return self.copies[number]

    def _deep_copy(self) -> Any:
        try:
            return copy.deepcopy(self.setup.dataset)
        except Exception as error:
            raise ArgumentError(
                f"each of {self.streams.count} streams needs its own copy of the dataset, which "
                f"copy.deepcopy cannot make ({error}); pass num_workers={self.streams.count}"
            ) from error

    def _pass_at(self, turn: int, stream: StreamCopy, request: Request, task: Task) -> StreamPass:
        """After a resume or a death, the way to a turn leads through those before it."""
        # It is put back once its turn is whole: an interrupt ends a generator for good.
        name, run = self._passes.pop(self._key.index, (None, None))

        def replay(stretch: Stretch) -> Exception | None:
            assert run is not None
            if not task.enter(0):
                raise Cancelled
            try:
                samples = run.read(stretch.batch_size, stretch.collates)
            except Exception as error:
                return error
            if stretch.collates and samples:
                with contextlib.suppress(Exception):
                    self._collate(samples, None)
            return None

        if run is None or name != request.pass_name or run.mark.turns > turn:
            if run is not None:
                run.leave()
            run = StreamPass(stream, self._key, request)
            run.go_to(request.mark, request.is_strict, replay)
        while run.mark.turns < turn:
            error = replay(Stretch(self.setup.batch_size, self._collation_draws, 1))
            if error is not None and self._replay_failure is None:
                self._replay_failure = Failure(noted_as_replayed(error), self._key.index)
        if not task.enter(0):
            raise Cancelled
        return run

    @property
    def _collation_draws(self) -> bool:
        setup = self.setup
        is_plain = setup.collate_fn in (default_collate, default_convert)
        is_plain = is_plain and setup.settings.batch_transform is None
        return setup.stream_share[1] == 1 and not is_plain

    def _take_turn(self, run: StreamPass, task: Task) -> tuple[Any, int | None]:
        setup, (rank, world_size) = self.setup, self.setup.stream_share
        allocate = task.allocate if setup.num_workers > 0 else None
        try:
            samples = run.read(setup.batch_size, self._collation_draws)
            if self._shared is not None and run.mark.turns == 1:
                self._shared.check(self._key.index, self.streams.count)
            if not samples or (setup.drop_last and run.mark.has_ended):
                return Exhausted(), None
            if world_size == 1:
                return self._collate(samples, allocate), None
            # Every rank reads the whole stream, and collates its share of each batch.
            size = -(-len(samples) // world_size)
            share = [samples[n % len(samples)] for n in range(size * rank, size * (rank + 1))]
            with self._drawing_apart(run.mark.turns * world_size + rank):
                batch = self._collate(share, allocate)
            return batch, len(samples) if size * world_size > len(samples) else None
        except Exception as error:
            return Failure(error, self._key.index), None

    @contextlib.contextmanager
    def _drawing_apart(self, share: int) -> Iterator[None]:
        """What a rank draws for its share must not move its stream away from the other ranks'."""
        key = self._key
        generators = self._globals if self._owns_globals else Generators({})
        with PrivateState(generators):
            current.key = Key(key.seed, key.epoch, share, key.index + 1, 0)
            generators.seed(current.key)
            yield

    def _collate(self, samples: list[Any], allocate: Allocate | None) -> Any:
        setup, transform = self.setup, self.setup.settings.batch_transform
        if setup.batch_size is None:
            batch = setup.collate_fn(samples[0])
        elif setup.collate_fn is default_collate:
            batch = collate_by_default(samples, None if transform else allocate)
        else:
            batch = setup.collate_fn(samples)
        return batch if transform is None else transform(batch)
