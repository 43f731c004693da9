"""An IterableDataset gives the same batches for any worker count, and resumes or says why not."""

import itertools
import os
import random
import threading

import datasets
import numpy as np
import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd.torch import DataLoader
from support.torch_data import Stream, kill_a_worker
from support.torch_orders import (
    Seekable,
    Shuffled,
    ShufflesInPlace,
    Unrepeatable,
    check_every_step,
    own_part,
    resumed,
    rows,
    state_after,
)

WORKERS = pytest.mark.parametrize("workers", [0, 2])


def mark_copy(worker):
    stock.get_worker_info().dataset.length += worker


@pytest.mark.parametrize("kind", [Shuffled, Seekable, ShufflesInPlace])
def test_streams_give_the_same_batches_for_any_worker_count(kind):
    def epochs(**options):
        loader = DataLoader(kind(), 4, seed=1, **options)
        return rows(loader) + rows(loader)

    expected = epochs(num_workers=3)
    assert len(expected) == 60
    for workers in (0, 1, 2, 4):
        assert epochs(num_workers=workers, streams=3) == expected


@WORKERS
def test_each_stream_is_one_of_torchs_workers(workers):
    options = {"batch_size": 3, "worker_init_fn": mark_copy}
    theirs = rows(stock.DataLoader(Stream(), num_workers=3, **options))
    assert rows(DataLoader(Stream(), num_workers=workers, streams=3, **options)) == theirs
    assert stock.get_worker_info() is None


class Processes(stock.IterableDataset):
    def __iter__(self):
        return iter([os.getpid()])


def test_num_workers_is_still_the_number_of_processes():
    assert set(DataLoader(Processes(), None, streams=5)) == {os.getpid()}
    assert len(set(DataLoader(Processes(), None, streams=5, num_workers=2))) == 2


def test_what_streams_cannot_be_is_refused():
    for dataset, streams in [(Shuffled(), 0), (Shuffled(), 10**6), (range(3), 2)]:
        with pytest.raises(loaderd.ArgumentError, match="streams"):
            DataLoader(dataset, streams=streams)
    locked = Shuffled()
    locked.lock = threading.Lock()
    with pytest.raises(loaderd.ArgumentError, match="num_workers=2"):
        list(DataLoader(locked, streams=2))


@pytest.mark.parametrize("kind", [Shuffled, Seekable, ShufflesInPlace])
@pytest.mark.parametrize(
    ("first", "later"),
    [
        ({}, {}),
        ({}, {"num_workers": 1}),
        ({"num_workers": 2}, {}),
        ({"num_workers": 2, "persistent_workers": True},) * 2,
    ],
)
def test_a_state_from_every_step_gives_the_rest(kind, first, later):
    check_every_step(lambda resumes: DataLoader(kind(14), 4, **(later if resumes else first)))


@pytest.mark.parametrize("kind", [Shuffled, Seekable])
def test_a_stream_resumes_twice_under_other_batch_sizes(kind):
    first, state, rest = state_after(DataLoader(kind(), 2, num_workers=2), 3)
    second, state, _ = state_after(resumed(DataLoader(kind(), 5), state), 1)
    third = rows(resumed(DataLoader(kind(), 3, num_workers=1), state))
    assert sorted(second + third) == sorted(rest) and len(first + rest) == 30


def test_a_stream_with_a_state_is_not_read_again():
    _, state, rest = state_after(DataLoader(Seekable(1000), 10), 90)
    dataset = Seekable(1000)
    assert rows(resumed(DataLoader(dataset, 10), state)) == rest
    assert dataset.made == 110  # the last batch is made again, to check the state


class CoarseState(Seekable):
    def state_dict(self):
        return {"place": self.place // 10 * 10}


class ShufflesThenSeeks(Seekable):
    def __iter__(self):
        for number in torch.randperm(self.length)[self.place :]:
            self.place += 1
            yield number
        self.place = 0


@pytest.mark.parametrize("kind", [CoarseState, ShufflesThenSeeks])
def test_a_state_that_is_not_whole_gives_way_to_a_replay(kind):
    check_every_step(lambda _: DataLoader(kind(), 4), epochs=2)


@pytest.mark.parametrize("kind", [Shuffled, Seekable])
@pytest.mark.parametrize("streams", [2, 5])
def test_a_killed_worker_changes_nothing(kind, streams):
    loader, seen = DataLoader(kind(200), 4, num_workers=2, streams=streams, seed=1), []
    for step, batch in enumerate(loader):
        seen += rows([batch])
        if step % 12 == 3:
            kill_a_worker(loader)
    assert loader.stats()["worker_restarts"] > 0
    assert seen == rows(DataLoader(kind(200), 4, streams=streams, seed=1))


@WORKERS
def test_a_replay_that_differs_is_an_error_with_a_way_on(workers):
    _, state, _ = state_after(DataLoader(Unrepeatable(), 3, num_workers=workers), 4)
    batches = iter(resumed(DataLoader(Unrepeatable(), 3, num_workers=workers), state))
    for _ in range(2):
        with pytest.raises(loaderd.StateError, match="run again.*strict_resume=False"):
            next(batches)
    assert len(list(resumed(DataLoader(Unrepeatable(), 3, strict_resume=False), state))) == 6


class Listed(stock.IterableDataset):
    def __init__(self, items, trouble=None):
        self.items, self.trouble = items, trouble

    def __iter__(self):
        for item in own_part(self.items):
            if item == 6 and self.trouble and self.trouble.exists():
                self.trouble.unlink()
                raise ConnectionResetError("the network")
            yield item


@pytest.mark.parametrize(
    ("items", "message"),
    [([0, 1, 2, 3, 5, 4, *range(6, 20)], "other samples"), (list(range(5)), "ended early")],
)
def test_every_sample_of_a_replay_is_checked(items, message):
    _, state, _ = state_after(DataLoader(Listed(list(range(20))), 3), 4)
    with pytest.raises(loaderd.StateError, match=message):
        list(resumed(DataLoader(Listed(items), 3), state))


@WORKERS
def test_an_error_in_a_replay_is_raised_and_loses_nothing(workers, tmp_path):
    def make():
        return DataLoader(Listed(list(range(40)), tmp_path / "trouble"), 2, num_workers=workers)

    _, state, rest = state_after(make(), 10)
    (tmp_path / "trouble").touch()
    loader = resumed(make(), state)
    batches = iter(loader)
    with pytest.raises(ConnectionResetError):
        next(batches)
    assert loader.state_dict() == state
    assert rows(batches) == rest


@WORKERS
def test_a_state_saved_after_a_streams_error_comes_back_to_that_batch(workers, tmp_path):
    def make():
        return DataLoader(Listed(list(range(20)), tmp_path / "trouble"), 2, num_workers=workers)

    (tmp_path / "trouble").touch()
    loader, seen = make(), []
    with pytest.raises(ConnectionResetError):
        seen.extend(loader)
    seen.extend(resumed(make(), loader.state_dict()))
    assert sorted(rows(seen)) == [(number,) for number in range(20)]


def theirs(shuffles):
    stream = datasets.Dataset.from_dict({"x": range(24)}).to_iterable_dataset(4)
    return stream.shuffle(seed=0, buffer_size=6) if shuffles else stream


def only_x(samples):
    return torch.tensor([sample["x"] for sample in samples])


@WORKERS
@pytest.mark.parametrize("shuffles", [False, True])
def test_a_hugging_face_stream_resumes_with_its_shuffle_buffer(workers, shuffles):
    def make(_):
        return DataLoader(theirs(shuffles), 5, collate_fn=only_x, num_workers=workers)

    check_every_step(make, epochs=2)


def test_a_hugging_face_stream_resumes_without_reading_again():
    def make():
        stream = theirs(False).map(lambda row: read.append(row["x"]) or row)
        return DataLoader(stream, 2, collate_fn=only_x)

    read = []
    _, state, rest = state_after(make(), 10)
    read.clear()
    assert rows(resumed(make(), state)) == rest and min(read) == 18


class ByEpoch(stock.IterableDataset):
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        return iter(own_part([self.epoch] * 4))


@pytest.mark.parametrize("options", [{}, {"num_workers": 2, "persistent_workers": True}])
def test_set_epoch_reaches_the_dataset_and_a_state_has_it(options):
    loader = DataLoader(ByEpoch(), **options)
    for epoch in (0, 5):
        loader.set_epoch(epoch)
        first, state, rest = state_after(loader, 1)
        assert first + rest == [(epoch,)] * 4
    assert rows(resumed(DataLoader(ByEpoch(), **options), state)) == rest


class Unsharded(stock.IterableDataset):
    def __len__(self):
        return 5

    def __iter__(self):
        return iter(range(5))


def test_a_stream_that_outruns_its_length_is_warned_of():
    loader = DataLoader(Unsharded(), None, num_workers=2)
    len(loader)
    with pytest.warns(UserWarning, match="reported to be 5"):
        assert len(list(iter(loader))) == 10


@pytest.mark.parametrize("kind", [Shuffled, Seekable, Unrepeatable])
def test_another_ranks_state_is_replayed_if_that_can_be_right(kind, monkeypatch):
    def on_rank(rank, seed=0):
        monkeypatch.setenv("WORLD_SIZE", "2")
        monkeypatch.setenv("RANK", str(rank))
        torch.manual_seed(seed), random.seed(0), np.random.seed(0)
        return DataLoader(kind() if kind is Unrepeatable else kind(30 + rank), 4)

    _, state, _ = state_after(on_rank(0), 3)
    if kind is Unrepeatable:
        with pytest.raises(loaderd.StateError, match="differently"):
            for _ in range(5):  # two runs may begin alike by chance
                list(resumed(on_rank(1), state))
        return
    assert rows(resumed(on_rank(1), state)) == state_after(on_rank(1), 3)[2]
    with pytest.raises(loaderd.StateError, match="each rank"):
        resumed(on_rank(1, seed=1), state)


def test_a_resume_is_refused_if_an_iterator_lasts_from_pass_to_pass():
    class Counts(stock.IterableDataset):
        def __init__(self):
            self.numbers = itertools.count()

        def __iter__(self):
            return itertools.islice(self.numbers, 4)

    loader = DataLoader(Counts(), 2)
    list(loader)
    with pytest.raises(loaderd.StateError, match="`numbers`"):
        list(resumed(DataLoader(Counts(), 2), loader.state_dict()))


@pytest.mark.parametrize("state_dict", [lambda self, samples: {}, lambda self: 1 / 0])
def test_a_stream_whose_state_cannot_be_had_is_replayed(state_dict):
    methods = {"state_dict": state_dict, "load_state_dict": lambda self, state: None}
    methods["__iter__"] = lambda self: iter(range(8))
    kind = type("Numbers", (stock.IterableDataset,), methods)
    loader = DataLoader(kind(), 2)
    batches = iter(loader)
    next(batches), next(batches)
    assert rows(resumed(DataLoader(kind(), 2), loader.state_dict())) == [(4,), (5,), (6,), (7,)]


@pytest.mark.parametrize("workers", [0, 1])
def test_streams_that_would_shuffle_one_list_twice_are_refused(workers):
    files = list(range(12))

    class Reorders(stock.IterableDataset):
        def __init__(self, reorder):
            self.reorder = reorder

        def __iter__(self):
            self.reorder(files)
            return (files[n] for n in own_part(range(12)))

    options = {"streams": 2, "num_workers": workers}
    with pytest.raises(loaderd.ArgumentError, match=r"`files`.*num_workers=2"):
        list(DataLoader(Reorders(lambda items: random.Random(0).shuffle(items)), **options))
    sorts = Reorders(lambda items: items.sort(reverse=True))
    assert rows(DataLoader(sorts, **options)) == [(n,) for n in range(11, -1, -1)]
