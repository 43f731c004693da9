"""One pass through a user's sampler, with a running hash of what it gave."""

import array
import contextlib
import copy
import operator
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils import data

from loaderd._native import Key
from loaderd.torch._objects import own_state
from loaderd.torch._objects.iterators import up_to
from loaderd.torch._objects.stable_hash import stable_hash
from loaderd.torch._orders.order import PassStart
from loaderd.torch._orders.user_sampler import UserSampler
from loaderd.torch._randomness.generators import (
    Generators,
    PrivateState,
    changed_states,
    global_generators,
    seed_from_bases,
)

_DRAW_FROM_TORCH = (data.RandomSampler, data.SubsetRandomSampler, data.WeightedRandomSampler)
_DRAW_NOTHING = (list, tuple, range, data.SequentialSampler, data.DistributedSampler)


class Keys(NamedTuple):
    given: Any  # as the sampler gave them
    indices: list[int]  # the same list, if they can travel as plain indices


def to_keys(given: Sequence[Any]) -> Keys:
    if type(given) is list and all(type(key) is int and 0 <= key < 2**63 for key in given):
        return Keys(given, given)
    return Keys(given, [_to_index(key) for key in given])


def _to_index(key: Any) -> int:
    try:
        return operator.index(key) % 2**64
    except TypeError:
        return stable_hash(key)


class Reading:
    def __init__(self, sampler: UserSampler, source: Any, start: PassStart) -> None:
        self._sampler = sampler
        self._batcher = sampler.batcher
        self._owns_generators = start.owns_generators
        self._private: PrivateState | None = None
        self._draws: set[str] = set()
        self._source = self._keep_from_globals(source, start)
        self._may_begin_ended, sampler.may_begin_ended = sampler.may_begin_ended, False
        sampler.has_run = True
        with self.privately():
            self.iterator = iter(self._source)
        self.taken = self.batches = self.check = 0
        self.first: int | None = None
        self.has_ended = False
        # For a state, if the sampler has its own: the last batches, each after so many keys.
        self._recent: deque[tuple[int, Any]] = deque()
        self._put_back: deque[Any] = deque()

    def _keep_from_globals(self, source: Any, start: PassStart) -> Any:
        """How far a sampler is read ahead depends on the workers, so it draws in private."""
        key = Key(start.seed.value, start.key_epoch, 0, 0, 0)
        bases = start.seed.bases_in(start.epoch)
        if type(source) in _DRAW_FROM_TORCH and source.generator is None:
            own = torch.Generator()
            Generators({"sampler torch": own}).seed(key)
            seed_from_bases({"torch": own}, {n: bases[n] for n in bases if n == "torch"})
            if type(source) is data.RandomSampler:
                own.manual_seed(int(torch.empty((), dtype=torch.int64).random_(generator=own)))
            source = copy.copy(source)
            source.generator = own
            self._draws = {"torch"}
        elif type(source) not in _DRAW_FROM_TORCH + _DRAW_NOTHING:
            # Seeded aside, since another thread may be drawing from the real ones.
            own_ones = {name: copy.deepcopy(each) for name, each in global_generators().items()}
            Generators(own_ones, {name: f"sampler {name}" for name in own_ones}).seed(key)
            seed_from_bases(own_ones, bases)
            self._private = PrivateState(Generators(global_generators()))
            self._private.inner = self._seeded = Generators(own_ones).save()
        return source

    def privately(self) -> contextlib.AbstractContextManager[None]:
        is_private = self._private is not None and self._owns_generators()
        return self._private if self._private and is_private else contextlib.nullcontext()

    def draws(self) -> set[str]:
        """The global generators that it has drawn from."""
        if self._private is None:
            return self._draws
        return set(changed_states(self._seeded, self._private.inner))

    @property
    def is_stateful(self) -> bool:
        return self._sampler.is_stateful or own_state.is_stateful(self.iterator)

    def own_states(self) -> list[Any]:
        of_iterator = None if self.iterator is self._source else own_state.save(self.iterator)
        return [self._sampler.own_states(), of_iterator]

    def read(self, most: int | None = None) -> Keys | None:
        """The next batch, or its first `most` keys."""
        given = self._read_batch(most)
        if given is None and self._may_begin_ended and self.taken == 0:
            self.iterator = iter(self._source)
            self._may_begin_ended = self.has_ended = False
            given = self._read_batch(most)
        if given is None:
            return None
        keys = to_keys(given)
        if self.first is None and keys.indices:
            self.first = keys.indices[0]
        self.taken += len(keys.indices)
        self.batches += 1
        self.check = zlib.crc32(array.array("Q", keys.indices), self.check)
        return keys

    def _read_batch(self, most: int | None) -> Any:
        if self._batcher is not None:
            size, given = min(self._batcher.batch_size, most or 2**63), list[Any]()
            self._remember(given)
            self._take_items(size, given)
            is_dropped = len(given) < size and self._batcher.drop_last
            return given if given and not is_dropped else None
        items: list[Any] = []
        self._take_items(1, items)
        if not items:
            return None
        given = _as_sequence(items[0]) if self._sampler.is_batched else items
        if most is not None and len(given) > most:
            self._put_back.appendleft(given[most:])
            given = given[:most]
        self._remember([given] if self._sampler.is_batched else given)
        return given

    def _take_items(self, count: int, items: list[Any]) -> None:
        while self._put_back and len(items) < count:
            items.append(self._put_back.popleft())
        if len(items) < count and not self.has_ended:
            items.extend(up_to(count - len(items), self.iterator))
            self.has_ended = len(items) < count

    @property
    def has_cut_a_batch(self) -> bool:
        return bool(self._put_back)

    def _remember(self, items: list[Any]) -> None:
        if self.is_stateful:
            self._recent.append((self.taken, items))

    def forget_before(self, taken: int) -> None:
        while self._recent and self._recent[0][0] < taken:
            self._recent.popleft()

    def items_after(self, taken: int) -> list[Any]:
        """Those that the sampler has given past that many keys."""
        read = [item for before, items in self._recent if before >= taken for item in items]
        return read + list(self._put_back)

    def find_end(self) -> bool:
        """Whether it has nothing more to give. Its own state may not tell that from a new start."""
        gives_keys = self._batcher is not None or not self._sampler.is_batched
        with contextlib.suppress(TypeError, NotImplementedError):
            if gives_keys and self.taken + len(self._put_back) < len(self._source):
                return self.has_ended
        if not self.has_ended:
            with self.privately():
                more = list(up_to(1, self.iterator))
            self._put_back.extend(more)
            self.has_ended = not more
        return self.has_ended

    def read_ahead_as(self, items: list[Any], has_ended: bool) -> None:
        """Takes as many from the sampler as there are `items`, which stand in for them."""
        self._take_items(len(items) + has_ended, [])
        self.put_back(items, has_ended)

    def put_back(self, items: list[Any], has_ended: bool) -> None:
        self._put_back, self.has_ended = deque(items), has_ended
        self._may_begin_ended = False


def _as_sequence(batch: Any) -> Any:
    """A dataset's `__getitems__` may count on the type that its batch sampler gives."""
    return batch if isinstance(batch, tuple | np.ndarray | torch.Tensor) else list(batch)


def dealt(dealer: Any, reading: Reading) -> Iterator[Keys]:
    """This rank's batches, as Accelerate deals out those of `reading`."""

    class Batches:
        batch_size = dealer.batch_size

        def __iter__(self) -> Iterator[Any]:
            return (copy.copy(keys.given) for keys in iter(reading.read, None))

    dealer = copy.copy(dealer)
    dealer.batch_sampler = Batches()
    return map(to_keys, dealer)


def dealt_from(sampler: data.DistributedSampler[Any], offset: int) -> list[int]:
    """This rank's indices, if all ranks leave out the first `offset` of their one order."""
    whole = copy.copy(sampler)
    whole.rank, whole.num_replicas = 0, 1
    whole.num_samples = whole.total_size = len(sampler.dataset)  # type: ignore[arg-type]
    rest, ranks = list(whole)[offset:], sampler.num_replicas
    shares = len(rest) // ranks if sampler.drop_last else -(-len(rest) // ranks)
    return [rest[place % len(rest)] for place in range(sampler.rank, shares * ranks, ranks)]
