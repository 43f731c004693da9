"""One pass over one stream, which can be brought to any place that it has been."""

import contextlib
import copy
import pickle
from collections.abc import Callable, Iterator
from typing import Any, cast

from loaderd._errors import StateError
from loaderd._native import Key
from loaderd._sample_rng import current
from loaderd.torch._making import pickling
from loaderd.torch._making.stream_copy import StreamCopy
from loaderd.torch._making.stream_mark import Mark, Request, Stretch
from loaderd.torch._objects import own_state
from loaderd.torch._objects.iterators import up_to
from loaderd.torch._objects.quick_hash import quick_hash
from loaderd.torch._objects.stable_hash import stable_hash
from loaderd.torch._randomness.generators import changed_states, global_generators

WAY_ON = (
    "give it state_dict and load_state_dict, or make it depend only on the global generators and "
    "set_epoch; strict_resume=False goes on regardless, and may repeat or miss samples"
)

# Takes a turn in the given way, and returns its error, if any.
Replay = Callable[[Stretch], Exception | None]


class StreamPass:
    def __init__(self, stream: StreamCopy, key: Key, request: Request) -> None:
        self._stream = stream
        self._dataset = stream.dataset
        self._key = key
        self._start = stream.begin_pass(key, request)
        self._may_begin_ended, stream.may_begin_ended = stream.may_begin_ended, False
        self._seeded = stream.generators.save()
        self._has_loaded = False
        self._trusts_state = not stream.theirs.lose_samples_on_load
        self._go_to_start()

    def _go_to_start(self) -> None:
        self.mark = Mark(start=self._start)
        self._iterator: Iterator[Any] | None = None

    def read(self, batch_size: int | None, collates: bool) -> list[Any]:
        """The samples of the next turn. The mark moves on even if it raises."""
        mark, samples, snapshot = self.mark, None, None
        current.key = self._key
        with contextlib.suppress(Exception):  # torch would not have asked, and a replay needs none
            snapshot = self._snapshot()
        try:
            samples = [] if mark.has_ended else self._take(batch_size or 1)
            return samples
        finally:
            self.mark = mark = mark._replace(
                stretches=mark.after_turn(batch_size, collates),
                samples=mark.samples + len(samples or ()),
                check=quick_hash(samples, mark.check or 0),
                has_ended=samples is not None and len(samples) < (batch_size or 1),
                snapshot=snapshot,
            )
            self._note(samples)

    def _take(self, count: int) -> list[Any]:
        if self._iterator is None:
            self._iterator = iter(self._dataset)
        samples = list(up_to(count, self._iterator))
        if not samples and self._may_begin_ended and self.mark.samples == 0:
            self._iterator = iter(self._dataset)
            samples = list(up_to(count, self._iterator))
        return samples

    def _note(self, samples: list[Any] | None) -> None:
        mark, stream, news = self.mark, self._stream, dict[str, Any]()
        is_first = mark.turns == 1
        if is_first and samples:
            with contextlib.suppress(Exception):  # a sample need not pickle
                news["first"] = stable_hash(samples[0])
        if is_first or (mark.has_ended and self._iterator is not None):
            drawn = changed_states(self._seeded, stream.generators.save())
            news["draws"] = tuple(name for name in global_generators() if name in drawn)
            news |= {"end": stream.save_history(mark.has_ended), "numbers": {}}
        elif stream.has_history and not mark.has_ended:
            news["numbers"] = stream.history.numbers()
        if mark.has_ended:
            self._iterator, news["snapshot"] = None, None
        if mark.has_ended or stream.theirs.all == [self._dataset]:
            self.leave()
        if news:
            self.mark = mark._replace(**news)

    def leave(self) -> None:
        if self._has_loaded:
            self._stream.theirs.forget_loaded_state()
        self._has_loaded = False

    def _snapshot(self) -> bytes | None:
        dataset, iterator = self._dataset, cast(Any, self._iterator)
        if iterator is None or not self._trusts_state:
            return None
        owners = {"dataset": dataset} | ({} if iterator is dataset else {"iterator": iterator})
        states = {name: o.state_dict() for name, o in owners.items() if own_state.is_stateful(o)}
        if not states:
            return None
        states["generators"] = changed_states(self._seeded, self._stream.generators.save())
        return pickling.dumps({**states, "check": self.mark.check, "samples": self.mark.samples})

    def go_to(self, goal: Mark, strict: bool, replay: Replay) -> None:
        if goal.has_ended:
            self.mark = goal
            if goal.end is not None:
                self._stream.restore_history(goal.end, strict)
            return
        if goal.snapshot is not None and self._load(goal, strict, replay):
            return
        first = self._first_of_a_copy() if goal.is_another_ranks and strict else goal.first
        cause = None
        for stretch in goal.stretches:
            for _ in range(stretch.turns):
                error = replay(stretch)
                cause = cause or error
                if strict and first not in (None, self.mark.first):
                    self._refuse("began differently", cause)
        if not strict or goal.check == self.mark.check:
            return
        if goal.check is not None or cause is not None:
            self._refuse("ended early" if self.mark.has_ended else "gave other samples", cause)

    def _load(self, goal: Mark, strict: bool, replay: Replay) -> bool:
        """From its own state a turn earlier, so that the last turn shows the state to be whole."""
        assert goal.snapshot is not None
        states, (*earlier, last) = pickle.loads(goal.snapshot), goal.stretches
        undo = own_state.save(self._dataset)
        self._has_loaded = True
        if "dataset" in states and own_state.is_stateful(self._dataset):
            self._dataset.load_state_dict(states["dataset"])
        self._stream.generators.restore(states["generators"])
        self._iterator = iterator = iter(self._dataset)
        if "iterator" in states and own_state.is_stateful(iterator):
            iterator.load_state_dict(states["iterator"])
        stretches = (*earlier, last._replace(turns=last.turns - 1))
        self.mark = goal._replace(
            stretches=stretches, check=states["check"], samples=states["samples"]
        )
        replay(last)
        if self.mark.check == goal.check or not strict:
            return True
        own_state.load(self._dataset, undo)
        self._stream.theirs.forget_loaded_state()
        self._stream.generators.restore(self._seeded)
        self._go_to_start()
        return False

    def _first_of_a_copy(self) -> int | None:
        """Another rank's state cannot say what this one's stream gave, but it must repeat."""
        first = None
        with contextlib.suppress(Exception):
            first = stable_hash(next(iter(copy.deepcopy(self._dataset))))
        self._stream.generators.restore(self._seeded)
        current.made = None
        return first

    def _refuse(self, what: str, cause: Exception | None) -> None:
        if cause is not None:
            raise noted_as_replayed(cause)
        name = type(self._dataset).__name__
        raise StateError(f"this {name} was run again to find its place, and {what}; {WAY_ON}")


def noted_as_replayed(error: Exception) -> Exception:
    error.add_note(
        "The stream raised this while it was run again to find its place. No sample is lost: the "
        "next next() tries again."
    )
    return error
