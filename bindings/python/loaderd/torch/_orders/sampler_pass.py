"""Sends a sampler's batches to the library during one pass, from wherever a state left it."""

import array
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from torch.utils import data

from loaderd._errors import StateError
from loaderd.torch._making import pickling
from loaderd.torch._making.indexed import Request
from loaderd.torch._objects import own_state, plain
from loaderd.torch._orders.order import PassStart, State, first_hash
from loaderd.torch._orders.reading import Keys, Reading, dealt, dealt_from
from loaderd.torch._orders.user_sampler import UserSampler

_ANY_WORKER = -1
# A prefetcher may hold a batch, and be interrupted while it takes the next.
_MARKS_KEPT = 3
# Earlier samples that may replace a bad one, besides those of its own batch.
_SPARES = 16


class Mark(NamedTuple):
    position: int
    taken: int  # keys, of all ranks if they are dealt out here
    check: int
    batches: int


class SamplerPass:
    def __init__(
        self, sampler: UserSampler, start: PassStart, at_start: State, offset: int
    ) -> None:
        """`offset` is how many keys of all ranks' order lie before the first that is dealt out."""
        self._sampler = sampler
        self._start = start
        self.at_start = at_start
        self.offset = offset
        # Whether its own state holds its place, which shows when a batch is read.
        self.is_moving = False
        self._reads_to_watch = 2
        self.has_ended = False
        self._spares: deque[int] = deque(maxlen=_SPARES)
        self._begin()

    def _begin(self, offset: int | None = None) -> None:
        sampler, offset = self._sampler, self.offset if offset is None else offset
        source = sampler.source
        if offset and type(source) is data.DistributedSampler:
            source, offset = dealt_from(source, offset), 0
        self.reading = reading = Reading(sampler, source, self._start)
        with reading.privately():
            while reading.taken < offset and reading.read(offset - reading.taken):
                pass
        self._dealt: Iterator[Keys] | None = sampler.dealer and dealt(sampler.dealer, reading)
        self._ahead: deque[Mark] = deque()
        self._behind = deque([self._mark_at(self._start.position)], maxlen=_MARKS_KEPT)

    def _mark_at(self, position: int) -> Mark:
        return Mark(position, self.reading.taken, self.reading.check, self.reading.batches)

    def mark(self, position: int) -> Mark:
        while self._ahead and self._ahead[0].position <= position:
            self._behind.append(self._ahead.popleft())
        self.reading.forget_before(self._behind[0].taken)
        return self._behind[-1]

    def push(self, count: int) -> None:
        handle, reading = self._start.handle, self.reading
        if count == 0 or self.has_ended:
            return
        with reading.privately():
            for _ in range(count):
                before = reading.own_states() if self._is_watching else None
                keys = reading.read() if self._dealt is None else next(self._dealt, None)
                if keys is None:
                    self.has_ended = True
                    return handle.push_end()
                if before is not None:
                    self.is_moving = not own_state.are_equal(before, reading.own_states())
                    self._reads_to_watch -= 1
                handle.push(keys.indices, self._payload(keys), _ANY_WORKER)
                position = (self._ahead or self._behind)[-1].position
                self._ahead.append(self._mark_at(position + len(keys.indices)))

    @property
    def _is_watching(self) -> bool:
        return self._reads_to_watch > 0 and self.reading.is_stateful

    def _payload(self, keys: Keys) -> bytes:
        setup = self._start.setup
        spares: list[int] = []
        if setup.settings.replaces and not _covers_dataset(self._sampler.source, setup.dataset):
            spares = [*self._spares, *keys.indices]
            self._spares.extend(keys.indices)
        if setup.runs_natively:
            return array.array("Q", spares).tobytes()
        is_plain = keys.given is keys.indices and not spares
        return b"" if is_plain else pickling.dumps(Request(keys.given, spares))

    def describe(self, mark: Mark, may_read: bool) -> dict[str, Any]:
        reading = self.reading
        replay = {"taken": mark.taken, "check": mark.check, "offset": self.offset}
        if not reading.is_stateful:
            return replay
        states, ahead = reading.own_states(), plain.encode(reading.items_after(mark.taken))
        if has_ended := reading.has_ended or (self.is_moving and may_read and reading.find_end()):
            states = reading.own_states()
        own = {"states": states, "is_moving": self.is_moving, "ahead": ahead, "ended": has_ended}
        return {**replay, "own": own}

    def resume(self, state: State) -> None:
        """By running the sampler again, since the key of a repeated index counts its visits."""
        replay, handle = state.get("replay", {}), self._start.handle
        taken, own = replay.get("taken"), replay.get("own")
        trouble = self._replay(state, taken)
        is_in_step = (
            self.reading.batches == state.get("batches") and not self.reading.has_cut_a_batch
        )
        if state.get("is_another_ranks") and "batches" in state and not (is_in_step or trouble):
            trouble = "its batches have other sizes than those of the rank that saved the state"
        if state.get("is_another_ranks") and trouble is None:
            once = self.reading.check
            handle.begin_epoch()
            self._sampler.restore(self.at_start, self._start.is_strict)
            self._begin()
            trouble = self._replay({**state, "replay": {"check": once}}, taken)
        if own is not None:
            trouble = self._take_own_state(own, replay, trouble)
        if trouble is not None and self._start.is_strict:
            raise StateError(
                f"this {type(self._sampler.source).__name__} was run again to find its place, and "
                f"{trouble}; if its order depends on the batch size, keep that, or else give it "
                "state_dict and load_state_dict, or make it depend only on generators and "
                "set_epoch; strict_resume=False goes on regardless, and may repeat or miss samples"
            )
        self.reading.first = first_hash(state) or self.reading.first
        self.reading.batches = state.get("batches", self.reading.batches)
        self._behind.append(self._mark_at(self._start.position))
        self._behind.popleft()

    def _replay(self, state: State, taken: int | None) -> str | None:
        """Up to `taken` keys of all ranks, or else to the position. Returns what went wrong."""
        reading, skipped = self.reading, 0
        counts_all = taken is not None and self._dealt is not None
        goal = taken if taken is not None and counts_all else self._start.position
        with reading.privately():
            while (left := goal - (reading.taken if counts_all else skipped)) > 0:
                keys = reading.read(left) if self._dealt is None else next(self._dealt, None)
                if keys is None:
                    return "ended early"
                self._start.handle.skip(keys.indices)
                self._spares.extend(keys.indices[-_SPARES:])
                skipped += len(keys.indices)
        if first_hash(state) not in (None, reading.first):
            return "began differently"
        is_same = state.get("replay", {}).get("check", reading.check) == reading.check
        return None if is_same else "gave other indices"

    def _take_own_state(self, own: State, replay: State, trouble: str | None) -> str | None:
        ahead, (states, of_iterator) = plain.decode(own["ahead"]), own["states"]
        if trouble is None:
            with self.reading.privately():
                self.reading.read_ahead_as(ahead, own["ended"])
            self.is_moving = own["is_moving"]
            self._reads_to_watch = 0 if self.is_moving else self._reads_to_watch
            if own_state.are_equal(self.reading.own_states(), own["states"]):
                return None
            if own["ended"] or not own["is_moving"]:  # the script has changed it since
                self._sampler.load_own_states(states)
                return None
        elif own["is_moving"] or own["ended"]:
            self._start.handle.begin_epoch()  # forgets the visits of the wrong replay
        else:
            return trouble
        self._sampler.load_own_states(states)
        self._begin(offset=0)
        own_state.load(self.reading.iterator, of_iterator)
        self.reading.put_back(ahead, own["ended"])
        self.reading.taken, self.reading.check = replay["taken"], replay["check"]
        self._sampler.may_begin_ended = own["ended"]
        self.is_moving, self._reads_to_watch = own["is_moving"], 0
        return None


def _covers_dataset(source: Any, dataset: Any) -> bool:
    if type(source) is data.DistributedSampler:
        return len(source.dataset) == len(dataset)  # type: ignore[arg-type]
    is_plain = type(source) in (data.RandomSampler, data.SequentialSampler)
    return is_plain and len(source.data_source) == len(dataset)
