"""The order of an `IterableDataset`: its streams take turns, until none has anything left."""

import itertools
import pickle
import re
from collections.abc import Callable
from typing import Any

from loaderd import _native
from loaderd._description import to_count
from loaderd._errors import ArgumentError, StateError
from loaderd.torch._making.stream_copy import StreamCopy, Streams
from loaderd.torch._making.stream_mark import Mark, Request, Stretch, Turn
from loaderd.torch._making.stream_pass import WAY_ON
from loaderd.torch._making.streams import StreamMaker
from loaderd.torch._orders.order import (
    LostPlace,
    Order,
    PassStart,
    State,
    check_seed_of_other_rank,
    first_hash,
    refuse_other_rank,
    refuse_sharding,
    saving_rank,
)
from loaderd.torch._randomness.loader_seed import LoaderSeed
from loaderd.torch._ranks import process_rank
from loaderd.torch._settings import Setup

MAX_STREAMS = 4096
_ANY_WORKER = -1
_NAME = "an iterable on {} workers in batches of {}"
_pass_names = itertools.count()


def streams_of(setup: Setup) -> Streams:
    if (count := setup.settings.streams) is None:
        return Streams(max(1, setup.num_workers), setup.has_workers)
    if not 1 <= to_count("streams", count) <= MAX_STREAMS:
        raise ArgumentError(f"streams must be from 1 to {MAX_STREAMS}, not {count}")
    return Streams(count, sees_workers=True)


class StreamOrder(Order):
    def __init__(self, setup: Setup) -> None:
        self._dataset = setup.dataset
        self._as_set_up = self.streams = streams_of(setup)
        self._is_whole = setup.stream_share[1] > 1 or process_rank()[1] == 1
        self.marks = (Mark(),) * self.streams.count
        self._copies: dict[int, StreamCopy] = {}
        self._is_loaded = False
        # For the dataset's own `set_epoch`: since the last pass began, and for that pass.
        self._told_epoch: int | None = None
        self._pass_told: int | None = None
        self._pass_epoch: int | None = None

    def suits(self, setup: Setup) -> bool:
        return setup.is_stream and (setup.stands_in or streams_of(setup) == self._as_set_up)

    def options(self, setup: Setup) -> dict[str, Any]:
        refuse_sharding(setup)
        name = _NAME.format(self.streams.count, setup.batch_size)
        return {"sampler": {"name": name, "rank": 0, "world_size": 1}}

    def may_share_a_shuffle(self) -> bool:
        return not (self._is_whole or self.streams.sees_workers)

    def maker(self, setup: Setup, init_fn: Callable[[int], None] | None) -> StreamMaker:
        keeps = setup.num_workers == 0 and not self.streams.sees_workers
        return StreamMaker(setup, self.streams, init_fn, self._copies if keeps else {})

    def set_epoch(self, epoch: int) -> None:
        if hasattr(self._dataset, "set_epoch"):
            self._dataset.set_epoch(epoch)
            self._told_epoch = epoch

    def began_in_other(self, epoch: int) -> bool:
        return self._told_epoch is not None and self._pass_epoch not in (None, epoch)

    def _dataset_epoch(self) -> int | None:
        epoch = getattr(self._dataset, "epoch", None)
        is_shown = hasattr(self._dataset, "set_epoch") and isinstance(epoch, int)
        return epoch if is_shown else self._told_epoch

    def begin(self, start: PassStart) -> None:
        self._start, self._name = start, next(_pass_names)
        self._pass_epoch = self._dataset_epoch()
        self._pass_told, self._told_epoch = self._told_epoch, None
        if start.position == 0:
            self.marks = tuple(mark.next_pass() for mark in self.marks)
        self._turn, self._has_ended = start.position, False
        self._pass_is_loaded = self._is_loaded
        for turn in range(start.position):
            start.handle.skip([turn])

    def top_up(self, is_waiting: bool) -> None:
        start, workers = self._start, self._start.setup.num_workers
        self.is_broken = True
        if not self._has_ended and all(mark.has_ended for mark in self.marks):
            start.handle.push_end()
            self._has_ended = True
        for _ in range(start.handle.room()):
            number = self._turn % self.streams.count
            request = Request(
                self._name,
                self.marks[number],
                self._pass_is_loaded,
                start.is_strict,
                self._pass_told,
                start.seed.bases_in(start.epoch),
            )
            worker = number % workers if workers else _ANY_WORKER
            start.handle.push([self._turn], pickle.dumps(request), worker)
            self._turn += 1
        self.is_broken = False

    def mark(self, position: int) -> tuple[Mark, ...]:
        return self.marks

    def accept(self, result: Any, mark: tuple[Mark, ...]) -> Any:
        if not isinstance(result, Turn):  # a batch that does not pickle
            raise LostPlace(result.error)
        if result.mark is None:
            raise LostPlace(result.batch.error)
        expected = mark[result.stream].check
        if self._start.is_strict and expected not in (None, result.check_before):
            if result.replay_failure is not None:
                raise LostPlace(result.replay_failure.error)
            name = type(self._dataset).__name__
            raise LostPlace(
                StateError(f"this {name} was run again, and gave other samples; {WAY_ON}")
            )
        self.marks = (*mark[: result.stream], result.mark, *mark[result.stream + 1 :])
        self.real_rows, self._is_loaded = result.real_rows, False
        if result.mark.draws and self._start.owns_generators():
            self._start.seed.note_draws(result.mark.draws)
        return result.batch

    def steps_done(self, handle: _native.Loader, setup: Setup) -> int | None:
        in_pass = handle.places().present[1] > 0
        return in_pass * sum(mark.samples for mark in self.marks) // (setup.batch_size or 1)

    def describe(self, mark: tuple[Mark, ...] | None) -> dict[str, Any]:
        marks = mark or tuple(each.next_pass() for each in self.marks)
        streams = {
            "sees_workers": self.streams.sees_workers,
            "dataset_epoch": self._pass_epoch if mark else self._dataset_epoch(),
            "marks": [each.describe() for each in marks],
        }
        state: dict[str, Any] = {"streams": streams}
        if not self._is_whole:
            draws = {name for each in marks for name in each.draws}
            state |= {"rank": process_rank()[0], "draws": sorted(draws)}
        if marks[0].first is not None:
            state["first"] = f"{state.get('rank', 0)}:{marks[0].first:x}"
        return state

    def read(
        self, state: State, setup: Setup, seed: LoaderSeed, strict: bool
    ) -> tuple[Order, State]:
        order = StreamOrder(setup)
        order._as_set_up, order._copies, order._is_loaded = self._as_set_up, self._copies, True
        found = re.fullmatch(_NAME.format(r"(\d+)", r"(\d+|None)"), state["order"])
        if found is None:  # the library refuses it, unless it is not to be strict
            return order, {**state, "position": 0}
        count, saved = int(found[1]), state.get("streams", {})
        if not 1 <= count <= MAX_STREAMS:
            raise StateError(f"this state has {count} streams, and the limit is {MAX_STREAMS}")
        sees_workers = saved.get("sees_workers", count > 1 or self.streams.sees_workers)
        order.streams = Streams(count, sees_workers)
        order._told_epoch = saved.get("dataset_epoch")
        marks = tuple(map(Mark.read, saved.get("marks", ())))
        if len(marks) != count or sum(mark.turns for mark in marks) != state["position"]:
            size = None if found[2] == "None" else int(found[2])
            marks = _marks_at(state, count, Stretch(size, setup.stream_share[1] == 1, 0))
        if not self._is_whole and saving_rank(state) not in (None, process_rank()[0]):
            marks = _take_from_other_rank(marks, state, seed, strict)
        order.marks = marks
        return order, {**state, "order": _NAME.format(count, setup.batch_size)}

    def restore(self, strict: bool) -> None:
        if self._told_epoch is not None:
            self.set_epoch(self._told_epoch)


def _marks_at(state: State, count: int, way: Stretch) -> tuple[Mark, ...]:
    """For a state that has only a position."""
    marks = []
    for number in range(count):
        turns = len(range(number, state["position"], count))
        first = first_hash(state) if number == 0 else None
        stretch = way._replace(turns=turns)
        marks.append(Mark((stretch,), check=None, first=first) if turns else Mark())
    return tuple(marks)


def _take_from_other_rank(
    marks: tuple[Mark, ...], state: State, seed: LoaderSeed, strict: bool
) -> tuple[Mark, ...]:
    """Its turns are this rank's too. Its samples, and what its dataset saved, are not."""
    if strict:
        if any(mark.has_ended or mark.start for mark in marks):
            refuse_other_rank(state, "has a history or an end that are that rank's")
        check_seed_of_other_rank(state, seed)
    return tuple(
        Mark(mark.stretches, check=None, is_another_ranks=True) if mark.turns else Mark()
        for mark in marks
    )
