"""A user's sampler resumes exactly, by its own state or by a replay that is checked."""

import collections
import itertools
import random
import threading

import numpy as np
import pytest
import torch
from torch.utils import data as stock
from torchdata.stateful_dataloader import sampler as torchdata_samplers

import loaderd
from loaderd.torch import DataLoader
from support.torch_data import Draws, Function
from support.torch_orders import (
    ResumesOnce,
    ShufflesInPlace,
    Unrepeatable,
    check_every_step,
    resumed,
    rows,
    state_after,
    stored,
)

WORKERS = pytest.mark.parametrize("workers", [0, 2])


class CountsPasses:
    def __init__(self):
        self.count = 0

    def __iter__(self):
        yield from np.random.default_rng(self.count).permutation(10).tolist()
        self.count += 1


class KeepsItsShuffle:
    """Only its own state can repeat it."""

    def __init__(self):
        self.left = []

    def __iter__(self):
        self.left = self.left or random.SystemRandom().sample(range(30), 30)
        while self.left:
            yield self.left.pop()

    def state_dict(self):
        return {"left": self.left}

    def load_state_dict(self, state):
        self.left = state["left"]


SAMPLERS = {
    "in place": lambda: ShufflesInPlace(10),
    "counts passes": CountsPasses,
    "resumes once": lambda: ResumesOnce(10),
    "torchdata's random": lambda: torchdata_samplers.RandomSampler(
        range(10), replacement=True, generator=torch.Generator().manual_seed(1)
    ),
    "torchdata's distributed": lambda: torchdata_samplers.StatefulDistributedSampler(
        range(20), 2, 1
    ),
}


@pytest.mark.parametrize("name", SAMPLERS)
@pytest.mark.parametrize(("first", "later"), [(0, 0), (2, 0), (0, 1)])
def test_a_state_from_every_step_gives_the_rest(name, first, later):
    def make(resumes):
        workers = later if resumes else first
        return DataLoader(Draws(20), 3, sampler=SAMPLERS[name](), num_workers=workers)

    check_every_step(make)


@WORKERS
@pytest.mark.parametrize("done", [1, 4, 9])
def test_a_sampler_that_only_its_own_state_repeats(workers, done):
    def make():
        return DataLoader(Draws(30), 3, sampler=KeepsItsShuffle(), num_workers=workers)

    _, state, rest = state_after(make(), done)
    _, state, _ = state_after(loader := resumed(make(), state), 0)
    assert rows(resumed(make(), state)) == rest
    assert len(rows(loader)) == 30


class Curriculum:
    """Its state is set by the script, and says nothing of its place."""

    level = 0

    def __iter__(self):
        return iter(range(10 * self.level, 10 * self.level + 10))

    def state_dict(self):
        return {"level": self.level}

    def load_state_dict(self, state):
        self.level = state["level"]


@WORKERS
@pytest.mark.parametrize("done", [1, 5])
def test_what_the_script_last_set_in_a_sampler_is_saved(workers, done):
    def make():
        return DataLoader(range(100), 2, sampler=Curriculum(), num_workers=workers)

    loader = make()
    loader.sampler.level = 1
    batches = iter(loader)
    list(itertools.islice(batches, done))
    loader.sampler.level = 3
    later = resumed(make(), stored(loader.state_dict()))
    expected = rows(batches) + rows(loader)
    assert sum((rows(later) for _ in range(later.epoch, 2)), []) == expected


def test_with_no_workers_a_sampler_is_read_when_its_batch_is_asked_for():
    class Steered:
        def __iter__(self):
            while True:
                dataset.offset += 100
                yield [wanted]

    dataset, wanted = Function(lambda index: index + dataset.offset), 0
    dataset.offset, seen = 0, []
    for batch in itertools.islice(DataLoader(dataset, batch_sampler=Steered()), 3):
        seen.append(batch.item())
        wanted = len(seen)
    assert seen == [100, 201, 302]


@WORKERS
def test_a_replay_that_differs_is_an_error_with_a_way_on(workers):
    def make(**options):
        return DataLoader(range(30), 3, sampler=Unrepeatable(), num_workers=workers, **options)

    _, state, _ = state_after(make(), 4)
    loader = resumed(make(), state)
    for _ in range(2):
        with pytest.raises(loaderd.StateError, match="run again.*strict_resume=False"):
            next(iter(loader))
    assert loader.state_dict() == state
    assert len(list(resumed(make(strict_resume=False), state))) == 6


@pytest.mark.parametrize(
    ("order", "message"), [([0, 1, 3, 2, 4, 5, 6], "other indices"), ([0, 1], "ended early")]
)
def test_every_index_of_a_replay_is_checked(order, message):
    _, state, _ = state_after(DataLoader(range(7), 2, sampler=range(7)), 3)
    with pytest.raises(loaderd.StateError, match=message):
        list(resumed(DataLoader(range(7), 2, sampler=order), state))


def test_a_history_that_no_state_can_hold_is_an_error_at_an_epochs_start():
    class Shard:
        def __init__(self, number):
            self.number, self.lock = number, threading.Lock()

    class Shards:
        def __init__(self):
            self.shards = [Shard(number) for number in range(20)]

        def __iter__(self):
            random.shuffle(self.shards)
            return (shard.number for shard in self.shards)

    list(loader := DataLoader(range(20), sampler=Shards()))
    with pytest.raises(loaderd.StateError, match="`sampler.shards`.*state_dict"):
        resumed(DataLoader(range(20), sampler=Shards()), loader.state_dict())


class Strided:
    def __init__(self, rank, shuffle):
        self.rank, self.num_replicas, self.shuffle = rank, 2, shuffle

    def __iter__(self):
        return iter(self.shuffle(range(40), 40)[self.rank :: 2])


def test_rank_0s_state_is_checked_on_the_other_ranks():
    def on_rank(rank, shuffle, seed=0):
        random.seed(seed), torch.manual_seed(seed)
        return DataLoader(Draws(40), 3, sampler=Strided(rank, shuffle))

    _, state, _ = state_after(on_rank(0, random.sample), 2)
    rest = state_after(on_rank(1, random.sample), 2)[2]
    assert rows(resumed(on_rank(1, random.sample), state)) == rest
    with pytest.raises(loaderd.StateError, match="each rank"):
        resumed(on_rank(1, random.sample, seed=1), state)
    _, state, _ = state_after(on_rank(0, random.SystemRandom().sample), 2)
    with pytest.raises(loaderd.StateError, match="run again"):
        list(resumed(on_rank(1, random.SystemRandom().sample), state))


def test_a_distributed_sampler_resumes_under_other_world_sizes():
    def ranks(count, state=None, seed=0):
        samplers = (stock.DistributedSampler(range(47), count, r, seed=seed) for r in range(count))
        loaders = [DataLoader(Draws(47), 2, sampler=each, seed=1) for each in samplers]
        return loaders if state is None else [resumed(loader, state) for loader in loaders]

    seen, state = [], None
    for count in (2, 3, 5):
        steps = [state_after(loader, 2) for loader in ranks(count, state)]
        assert len({len(rest) for *_, rest in steps}) == 1
        seen += [row for first, *_ in steps for row in first]
        state = steps[-1][1]
    assert sorted(seen + rows(ranks(1, state)[0])) == sorted(rows(ranks(1)[0]))
    with pytest.raises(loaderd.StateError, match="'seed': 0.*'seed': 1"):
        ranks(2, state, seed=1)


def test_a_sampler_resumes_under_another_batch_size():
    _, state, rest = state_after(DataLoader(Draws(30), 4, sampler=ResumesOnce(), num_workers=1), 2)
    assert rows(resumed(DataLoader(Draws(30), 3, sampler=ResumesOnce()), state)) == rest


def test_a_samplers_error_does_not_end_the_epoch():
    class Flaky:
        failures = [OSError("once")]

        def __iter__(self):
            for index in range(6):
                if index == 3 and self.failures:
                    raise self.failures.pop()
                yield index

    batches = iter(DataLoader(range(6), 2, sampler=Flaky()))
    next(batches)
    with pytest.raises(OSError, match="once"):
        next(batches)
    assert rows(batches) == [(2,), (3,), (4,), (5,)]


def test_an_iterator_that_iter_starts_again_is_started_once():
    class Restarts(stock.IterableDataset):
        def __iter__(self):
            self.left = [2, 1, 0]
            return self

        def __next__(self):
            if not self.left:
                raise StopIteration
            return self.left.pop()

    for loader in DataLoader(Restarts(), 2), DataLoader(range(3), 2, sampler=Restarts()):
        assert rows(itertools.islice(loader, 5)) == [(0,), (1,), (2,)]


def test_indices_that_are_left_over_from_an_epoch_are_saved():
    class CarriesOver:
        def __init__(self):
            self.pool = []

        def __iter__(self):
            for _ in range(4):
                self.pool = self.pool or list(range(10))
                yield self.pool.pop(0)

    check_every_step(lambda _: DataLoader(range(10), 2, sampler=CarriesOver(), seed=0))


def test_a_samplers_state_may_hold_tensors_in_any_object():
    class Ordered:
        order = torch.arange(8)

        def __iter__(self):
            return iter(self.order.tolist())

        def state_dict(self):
            return collections.OrderedDict(order=self.order)

        def load_state_dict(self, state):
            self.order = state["order"]

    loader, again = (DataLoader(range(8), 2, sampler=Ordered()) for _ in range(2))
    next(iter(loader))
    again.load_state_dict(loader.state_dict())
    assert rows(again) == [(n,) for n in range(2, 8)]


def test_another_ranks_state_is_refused_if_its_batches_had_other_sizes():
    class Buckets:
        num_replicas = 2

        def __init__(self, rank):
            self.rank = rank

        def __iter__(self):
            indices = iter(range(self.rank, 40, 2))
            for size in ([4, 4, 2, 2], [2, 2, 4, 4])[self.rank]:
                yield list(itertools.islice(indices, size))

    first, second = (DataLoader(range(40), batch_sampler=Buckets(r), seed=1) for r in (0, 1))
    batches = iter(first)
    next(batches), next(batches)
    with pytest.raises(loaderd.StateError, match="other sizes"):
        list(resumed(second, first.state_dict()))
