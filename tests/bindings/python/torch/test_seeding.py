"""Changing the import leaves a program that is right and repeatable under torch just that."""

import concurrent.futures
import json
import os
import queue
import random
import sys
import threading

import datasets
import numpy as np
import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd.torch import DataLoader
from support.torch_data import Draws, Function, table
from support.torch_orders import Shuffled, check_every_step, resumed, rows, stored
from support.trainers import CALL, torchrun

WORKERS = pytest.mark.parametrize("workers", [0, 2])


@WORKERS
@pytest.mark.parametrize("kind", [random.Random, np.random.default_rng, np.random.RandomState])
def test_twin_generators_stay_in_step(workers, kind):
    generators = [kind(1), kind(1), kind(2)]
    dataset = Function(lambda _: torch.tensor([each.random() for each in generators]))
    image, mask, other = zip(*table(DataLoader(dataset, 4, num_workers=workers)), strict=True)
    assert image == mask and len({*image, *other}) == 24


class MadeOnFirstUse(stock.Dataset):
    from_seed = None

    def __init__(self):
        self.by_worker, self.rare = {}, None

    def __len__(self):
        return 24

    def __getitem__(self, index):
        info = stock.get_worker_info()
        if self.from_seed is None:
            self.from_seed = np.random.default_rng(info and info.seed)
        if index % 7 == 6 and self.rare is None:
            self.rare = random.Random()
        own = self.by_worker.setdefault(os.getpid(), np.random.RandomState())
        rare = self.rare.random() if index % 7 == 6 else 0
        return torch.tensor([self.from_seed.random(), own.rand(), rare], dtype=torch.float64)


def test_a_generator_that_is_made_on_first_use_is_seeded_by_sample():
    def epochs(workers, size):
        loader = DataLoader(MadeOnFirstUse(), size, seed=0, num_workers=workers)
        return table(loader) + table(loader)

    expected = epochs(0, 4)
    assert epochs(2, 4) == epochs(3, 5) == expected
    assert len({draw for row in expected for draw in row[:2]}) == 96


def test_batches_go_to_the_workers_in_turn():
    dataset = Function(lambda _: stock.get_worker_info().id, 48)
    runs = [table([torch.stack(list(DataLoader(dataset, 4, num_workers=3)))]) for _ in range(3)]
    assert runs[0] == runs[1] == runs[2]
    assert runs[0][1:] == [(step % 3,) * 4 for step in range(1, 12)]


class SharedShuffle(stock.IterableDataset):
    """A sampler too."""

    def __init__(self, rank, shuffle):
        self.rank, self.num_replicas, self.shuffle = rank, 3, shuffle

    def __iter__(self):
        return iter(self.shuffle()[self.rank :: 3])


@pytest.mark.parametrize("as_sampler", [False, True])
@pytest.mark.parametrize("reseeds", [False, True])
@pytest.mark.parametrize(
    ("seed", "shuffle"),
    [
        (random.seed, lambda: random.sample(range(30), 30)),
        (np.random.seed, lambda: np.random.permutation(30).tolist()),
    ],
)
def test_ranks_share_a_shuffle_whatever_their_torch_seeds(
    seed, shuffle, reseeds, as_sampler, monkeypatch
):
    def on_rank(rank):
        monkeypatch.setenv("WORLD_SIZE", "3")
        monkeypatch.setenv("RANK", str(rank))
        seed(rank if reseeds else 0), torch.manual_seed(rank)
        order = SharedShuffle(rank, shuffle)
        make = lambda: DataLoader(range(30), sampler=order) if as_sampler else DataLoader(order)  # noqa: E731
        loader, epochs = make(), []
        for epoch in range(3):
            loader = make() if epoch == 2 else loader
            if reseeds:
                seed(100 + epoch)
            epochs.append(rows(loader))
        return epochs

    epochs = [sum(parts, []) for parts in zip(*map(on_rank, range(3)), strict=True)]
    assert all(sorted(epoch) == [(n,) for n in range(30)] for epoch in epochs)
    assert len(set(map(tuple, epochs))) == 3


@WORKERS
@pytest.mark.parametrize("own_generator", [False, True])
def test_a_generator_that_is_seeded_again_decides_the_pass(workers, own_generator):
    generator = torch.Generator() if own_generator else torch.default_generator
    given = generator if own_generator else None
    loader = DataLoader(Draws(8), 4, True, num_workers=workers, generator=given)

    def epoch(seed=None):
        if seed is not None:
            generator.manual_seed(seed)
        return table(loader)

    first, other, again, next_one = epoch(1), epoch(2), epoch(1), epoch()
    assert first == again and len({*first, *other, *next_one}) == 24 and loader.epoch == 4
    assert epoch(1) == first and epoch() == next_one


@pytest.mark.parametrize("seed_of", [lambda epoch: 100 + epoch, lambda epoch: None])
@pytest.mark.parametrize("done", [1, 2])
def test_a_run_that_seeds_each_epoch_or_only_its_start_resumes(seed_of, done):
    def run(loader):
        epochs = []
        for epoch in range(loader.epoch, 4):
            if seed_of(epoch) is not None:
                torch.manual_seed(seed_of(epoch))
            epochs.append((table(loader), stored(loader.state_dict())))
        return epochs

    def start(state=None):
        loader = DataLoader(Draws(8), 4, True)
        loader = loader if state is None else resumed(loader, state)
        torch.manual_seed(5)
        return loader

    whole = run(start())
    assert run(start(whole[done - 1][1])) == whole[done:]


def test_a_given_seed_is_not_moved_by_seeding():
    loader = DataLoader(Draws(8), 4, seed=1)
    first = table(loader)
    torch.manual_seed(3)
    loader.set_epoch(0)
    assert table(loader) == first


def in_a_thread(batches):
    """The trainer draws while another thread takes the batches."""
    taken, draws = queue.Queue(1), []
    threading.Thread(target=lambda: [taken.put(each) for each in [*batches, None]]).start()
    torch.manual_seed(0), random.seed(0)
    while (batch := taken.get()) is not None:
        draws.append((rows([batch]), torch.rand(2000).sum().item(), random.random()))
    return draws


@pytest.mark.parametrize(
    "options",
    [
        {"shuffle": True},
        {"sampler": stock.RandomSampler(range(200))},
        {"sampler": stock.DistributedSampler(range(200), 1, 0), "num_workers": 2},
    ],
)
def test_a_prefetch_thread_changes_neither_the_batches_nor_the_trainers_draws(options):
    def make():
        return DataLoader(Draws(200), 2, seed=0, **options)

    batches = iter(make())
    assert in_a_thread(batches) == in_a_thread(list(make()))


def test_a_prefetch_thread_runs_code_that_needs_the_trainers_process():
    def only_here(index, here=os.getpid()):  # noqa: B008
        assert os.getpid() == here
        return index

    loader = DataLoader(Function(only_here, 6), 2)
    assert [batch for batch, *_ in in_a_thread(loader)] == [rows([b]) for b in loader]


def test_a_subclass_may_restart_with_get_iterator():
    def second_pass(workers):
        loader = DataLoader(Draws(), 4, seed=0, num_workers=workers)
        list(loader)
        return table(loader._get_iterator())

    assert second_pass(0) == second_pass(2)


def with_transform(transform):
    data = datasets.Dataset.from_dict({"x": range(12)})
    return data.with_transform(lambda batch: {"x": transform(batch["x"])})


def xs(dataset, size, **options):
    return rows(batch["x"] for batch in DataLoader(dataset, size, seed=0, **options))


def test_a_random_hugging_face_transform_is_keyed_by_sample():
    dataset = with_transform(lambda numbers: [torch.rand(()) for _ in numbers])
    subset = stock.Subset(dataset, range(12))
    assert xs(dataset, 4) == xs(dataset, 3, num_workers=2) == xs(subset, 5)
    assert len(set(xs(dataset, 4))) == 12


@pytest.mark.parametrize(
    "transform",
    [
        lambda numbers: [len(numbers)] * len(numbers),
        lambda numbers: [len(numbers) + max(numbers) * torch.rand(()) / 100 for _ in numbers],
    ],
    ids=["plain", "random, and mixes rows"],
)
def test_any_other_hugging_face_transform_gets_whole_batches(transform):
    assert {int(size) for (size,) in xs(with_transform(transform), 4)} == {4}


def test_sharding_with_no_process_group_takes_a_generator_or_asks_for_a_seed():
    def shard(rank, **options):
        return table(DataLoader(Draws(), 4, True, rank=rank, world_size=2, **options))

    def both(seed):
        return [
            row for r in (0, 1) for row in shard(r, generator=torch.Generator().manual_seed(seed))
        ]

    assert sorted(row[0] for row in both(1)) == list(range(24)) and both(1) == both(1) != both(2)
    with pytest.raises(loaderd.ArgumentError, match="same seed="):
        shard(0)
    assert len(table(DataLoader(Draws(), 4, rank=0, world_size=2))) == 12


def shard_under_a_process_group():
    from loaderd.torch import _ranks

    torch.distributed.init_process_group("gloo")
    rank = torch.distributed.get_rank()

    def make():
        return DataLoader(range(12), 2, True, distributed=True)

    orders = []
    for seed in (1, 1, 2):
        torch.manual_seed(seed + 10 * rank)
        orders += [rows(make()), rows(make())]
        if rank == 0:
            rows(make())
    if rank == 1:
        _ranks.PATIENCE /= 100
        with pytest.raises(loaderd.ArgumentError, match="same seed="):
            rows(make())
    gathered = [None, None]
    torch.distributed.all_gather_object(gathered, orders)
    torch.distributed.destroy_process_group()  # or its threads may abort the exit
    if rank == 0:
        print(json.dumps([first + second for first, second in zip(*gathered, strict=True)]))


def test_ranks_that_are_seeded_differently_agree_and_none_hangs():
    call = [sys.executable, "-c", CALL, __file__, "shard_under_a_process_group"]
    orders = json.loads(torchrun(2, "--no-python", *call).splitlines()[-1])
    assert all(sorted(order) == [[n] for n in range(12)] for order in orders)
    assert orders[:2] == orders[2:4] and len({repr(order) for order in orders}) == 4


def test_a_stream_is_unmoved_by_the_trainers_own_draws():
    def make(_):
        random.random(), torch.rand(())
        return DataLoader(Shuffled(10), 4, seed=2)

    check_every_step(make, epochs=2)


def test_a_thread_with_no_workers_sees_the_scripts_changes_and_the_datasets_threads():
    class Steered(stock.Dataset):
        level = 0

        def __init__(self, pool):
            self.pool = pool

        def __len__(self):
            return 6

        def __getitem__(self, _):
            return self.pool.submit(int, self.level).result(10) if self.pool else self.level

    def train(loader):
        levels = []
        for batch in loader:
            levels.append(batch.item())
            loader.dataset.level += 1
        return levels

    with concurrent.futures.ThreadPoolExecutor(2) as pool:
        for data in (Steered(None), Steered(pool)):
            assert pool.submit(train, DataLoader(data)).result() == list(range(6))


@pytest.mark.parametrize("is_seeded_late", [False, True])
def test_ranks_share_a_shuffle_whenever_it_is_seeded_and_whoever_seeds_torch(is_seeded_late):
    class Share:
        num_replicas = 2

        def __init__(self, rank):
            self.rank = rank

        def __iter__(self):
            return iter(random.sample(range(20), 20)[self.rank :: 2])

    seen = []
    for rank in (0, 1):
        random.seed(rank if is_seeded_late else 5)
        loader = DataLoader(range(20), 2, sampler=Share(rank))
        if is_seeded_late:
            random.seed(5), random.random()
        list(loader)
        if rank == 0:
            torch.manual_seed(7)
        seen += rows(loader)
    assert sorted(seen) == [(n,) for n in range(20)]


def numbers_with(transform):
    return datasets.Dataset.from_dict({"x": list(range(64))}).with_transform(transform)


def test_a_transform_that_draws_once_for_a_batch_gets_the_batch():
    data = numbers_with(lambda batch: {"x": [random.random() < 0.2] * len(batch["x"])})
    flips = [set(batch["x"].tolist()) for batch in DataLoader(data, 2, seed=0)]
    assert {frozenset(each) for each in flips} == {frozenset([True]), frozenset([False])}


def test_a_transform_that_draws_for_some_rows_is_keyed_by_sample():
    data = numbers_with(
        lambda batch: {"x": [random.random() if x % 10 == 9 else 0.0 for x in batch["x"]]}
    )
    first, second = (
        torch.cat([batch["x"] for batch in DataLoader(data, size, seed=1)]) for size in (4, 23)
    )
    assert first.count_nonzero() == 6
    assert first.equal(second)


@pytest.mark.parametrize("is_after_iter", [False, True])
def test_putting_torchs_generator_back_is_no_new_seed(is_after_iter):
    torch.manual_seed(0)
    loader = DataLoader(range(12), 4, shuffle=True)
    batches = iter(loader)
    next(batches)
    state, generator = stored(loader.state_dict()), torch.get_rng_state()
    expected = rows(batches), rows(loader), torch.rand(()).item()

    torch.manual_seed(99)
    loader = resumed(DataLoader(range(12), 4, shuffle=True), state)
    batches = iter(loader) if is_after_iter else loader
    torch.set_rng_state(generator)
    assert (rows(batches), rows(loader), torch.rand(()).item()) == expected
