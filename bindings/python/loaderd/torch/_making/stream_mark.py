"""What the trainer and the workers tell each other about a stream."""

import pickle
from collections.abc import Mapping
from typing import Any, NamedTuple

from loaderd.torch._making import pickling
from loaderd.torch._objects import plain


class Stretch(NamedTuple):
    """Turns that were taken in one way. A resumed run may batch in another."""

    batch_size: int | None
    collates: bool  # with code that may draw from the stream's generators
    turns: int


class Mark(NamedTuple):
    """A place in one stream's pass, with all that it takes to get there again and to be sure."""

    stretches: tuple[Stretch, ...] = ()
    samples: int = 0
    check: int | None = 0  # a running hash of the samples, if it is known
    first: int | None = None  # a hash of the first sample
    has_ended: bool = False
    draws: tuple[str, ...] = ()  # the global generators that it has drawn from
    # Pickles: its own state before the last turn, and its history at the pass's start and end.
    snapshot: bytes | None = None
    start: bytes | None = None
    end: bytes | None = None
    numbers: Mapping[str, Any] = {}  # the part of its history that is later than `end`
    is_another_ranks: bool = False

    @property
    def turns(self) -> int:
        return sum(stretch.turns for stretch in self.stretches)

    def after_turn(self, batch_size: int | None, collates: bool) -> tuple[Stretch, ...]:
        *earlier, last = self.stretches or [Stretch(batch_size, collates, 0)]
        if last[:2] != (batch_size, collates):
            return (*self.stretches, Stretch(batch_size, collates, 1))
        return (*earlier, Stretch(batch_size, collates, last.turns + 1))

    def next_pass(self) -> "Mark":
        history = self.end or self.start
        if self.numbers:
            content = pickle.loads(history) if history else {}
            content["attributes"] = {**content.get("attributes", {}), **self.numbers}
            history = pickling.dumps(content)
        return Mark(start=history, draws=self.draws)

    def describe(self) -> dict[str, Any]:
        fields = {**self._asdict(), "stretches": list(map(list, self.stretches))}
        described = {
            name: value for name, value in fields.items() if value != getattr(Mark(), name)
        }
        for name in described.keys() & _PICKLES:
            described[name] = plain.encode(pickle.loads(described[name]))
        for name in described.keys() & _HASHES:
            described[name] = None if described[name] is None else f"{described[name]:x}"
        return {**described, "draws": list(self.draws)}

    @staticmethod
    def read(described: Mapping[str, Any]) -> "Mark":
        fields = dict(described)
        for name in fields.keys() & _PICKLES:
            fields[name] = pickling.dumps(plain.decode(fields[name]))
        for name in fields.keys() & _HASHES:
            fields[name] = None if fields[name] is None else int(fields[name], 16)
        fields["stretches"] = tuple(Stretch(*each) for each in fields.get("stretches", ()))
        return Mark(**{**fields, "draws": tuple(fields["draws"])})


_PICKLES = {"snapshot", "start", "end"}
_HASHES = {"check", "first"}


class Request(NamedTuple):
    """A task's payload. Its index is its turn, and the streams take turns."""

    pass_name: int
    mark: Mark  # after the last batch that the trainer has had from this stream
    is_loaded: bool  # the pass comes from a state, and not from the pass before
    is_strict: bool
    dataset_epoch: int | None  # for the dataset's `set_epoch`
    bases: Mapping[str, tuple[int, int]]


class Exhausted:
    """Stands in for a batch that a stream no longer has."""


class Turn(NamedTuple):
    batch: Any  # or a Failure, or Exhausted
    stream: int
    check_before: int | None
    mark: Mark | None  # None if the stream could not be brought to its place
    real_rows: int | None = None  # on all ranks together, if repeats make the shares equal
    replay_failure: Any = None  # on the way here, which would explain another `check_before`
