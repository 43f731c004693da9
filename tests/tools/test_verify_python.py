import collections
import dataclasses
import os
import random
import time

import numpy as np
import pytest
import torch
from PIL import Image

import loaderd
from loaderd.torch import DataLoader
from loaderd.torch._verifying import verify as _verify
from support.streams import small_crops

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass
class Box:
    content: object


class Made:
    """From index `start` on, the field "extra" is `make(self)`."""

    def __init__(self, make, start=0, length=24):
        self.make, self.start, self.length = make, start, length
        self.calls = 0

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        self.calls += 1
        return {"image": torch.rand(3, 2), "extra": self.make(self) if index >= self.start else 0}


class Stream(torch.utils.data.IterableDataset):
    def __init__(self, make, length=None):
        self.make, self.length = make, length

    def __iter__(self):
        for number in range(self.length or 10**9):
            yield number, self.make()


def verify(dataset, **options):
    """With no pause for the clock, and fewer forks."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_verify, "_PAUSE_SECONDS", 0)
        return loaderd.verify(dataset, **{"epochs": 1, "num_workers": 2, **options})


def draw_everything(_):
    picture = Image.new("L", (random.randrange(1, 9), 2), np.random.randint(256))
    return picture, loaderd.rng().random(random.randrange(5)), float("nan")


def test_seeded_draws_agree_and_give_the_loaders_digest():
    data = Made(draw_everything)
    before = random.getstate(), torch.get_rng_state()
    verdict = verify(data, epochs=2, seed=5)
    assert random.getstate() == before[0]
    assert torch.equal(torch.get_rng_state(), before[1])
    assert verdict
    assert verdict.first is None
    assert str(verdict).endswith("All runs agree.")
    assert [run.name for run in verdict.runs if run.restarts] == ["a worker killed"]
    loader = DataLoader(data, 7, shuffle=True, seed=5, collate_fn=len, digest=True)
    assert sum(loader) + sum(loader) == 48
    assert {run.digest for run in verdict.runs} == {f"{loader.digest:016x}"}


def test_a_clock_in_whole_seconds_is_caught():
    verdict = loaderd.verify(Made(lambda _: int(time.time()), start=5), epochs=1)
    assert not verdict
    assert "The first difference is in epoch 0, sample 5, field ['extra']" in str(verdict)
    assert "the clock" in verdict.cause


@pytest.mark.parametrize(
    ("make", "field"),
    [
        (lambda _: os.urandom(8), "['extra']"),
        (
            lambda _: [0, Pair(1, Box(np.random.default_rng().random(9)))],
            "['extra'][1].right.content",
        ),
    ],
)
def test_entropy_is_caught_and_its_field_named(make, field):
    verdict = verify(Made(make, start=17))
    assert not verdict
    assert (verdict.first.epoch, verdict.first.index, verdict.first.field) == (0, 17, field)
    assert "os.urandom" in verdict.cause


@pytest.mark.parametrize("full", [np.full, torch.full])
def test_arrays_that_differ_are_shown_by_their_sums(full):
    first = verify(Made(lambda dataset: full((2, 3), dataset.calls), length=1), epochs=2).first
    assert (first.expected, first.found) == ("int64[2, 3] with sum 6", "int64[2, 3] with sum 12")


def test_a_counter_is_caught():
    verdict = verify(Made(lambda dataset: dataset.calls, start=23), seed=1)
    assert not verdict
    assert (verdict.first.index, verdict.first.field) == (23, "['extra']")
    assert int(verdict.first.expected) != int(verdict.first.found)
    assert "what that worker made before" in verdict.cause


def test_only_some_samples_of_a_long_dataset_are_made():
    data = Made(lambda _: 0, length=10**9)
    assert "10 of 1000000000 samples" in verify(data, samples=10).title
    assert data.calls == 10


def test_a_collate_fn_is_checked_too():
    verdict = verify(range(10), collate_fn=lambda samples: (samples, time.time_ns()))
    assert not verdict
    assert (verdict.first.in_batch, verdict.first.field) == (True, "[1]")
    assert verify(range(10), collate_fn=lambda samples: random.sample(samples, len(samples)))


def test_a_run_that_raises_is_a_failure_with_its_cause():
    def needs_a_worker(_):
        return torch.utils.data.get_worker_info().num_workers > 0

    verdict = verify(Made(needs_a_worker))
    assert not verdict
    assert [run.name for run in verdict.runs if run.result != "same"] == ["0 workers"]
    assert "'NoneType' object has no attribute" in str(verdict)


def test_a_dataset_that_never_works_raises():
    with pytest.raises(ZeroDivisionError):
        verify(Made(lambda _: 1 / 0))


@pytest.mark.parametrize("length", [None, 7])
def test_a_stream_is_compared_under_one_worker_count(length):
    assert verify(Stream(random.random, length), samples=20, epochs=2)
    first = verify(Stream(time.time_ns, length), samples=20).first
    assert (first.index, first.field) == (0, "[1]")


def test_whole_batches_are_compared_only_under_their_own_size():
    class Batched(Made):
        def __getitems__(self, indices):
            return {"rows": torch.tensor(indices), "extra": self.make(self)}

    verdict = verify(Batched(lambda _: random.random()))
    assert verdict
    assert "skipped" in str(verdict)
    assert verify(Batched(lambda _: os.urandom(8))).first.field == "['extra']"


def test_wrapped_native_data_and_mixtures_of_python_data_agree(photos):
    assert verify(torch.utils.data.Subset(small_crops(photos), [3]))
    assert verify(loaderd.mix([Made(lambda _: 0), Made(lambda _: 1)], [1, 5]))


@pytest.mark.parametrize(
    ("dataset", "options", "message"),
    [
        ([], {}, "has no samples"),
        ("photos", {}, "not a str"),
        (torch.utils.data.DataLoader([1]), {}, "pass its dataset"),
        ([1], {"samples": 0}, "samples must be 1 or more"),
        ([1], {"seed": -1}, "seed must be an integer"),
    ],
)
def test_a_wrong_call_is_refused(dataset, options, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        loaderd.verify(dataset, **options)
