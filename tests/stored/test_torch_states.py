"""States that loaderd.torch saved, with each kind of order. Run this file to pin new cases."""

import itertools
import random

import numpy as np
import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd.torch import DataLoader
from stored import pin_files
from support.torch_data import Function, Stream

PINS = pin_files.read("torch-states")


def draw(index):
    """The index, then three digits that show the sample's key."""
    return index * 1000 + int(random.random() * 1000)


def numbers(length=12):
    data = Function(draw, length)
    data.targets = [index % 3 for index in range(length)]
    return data


class Shuffler:
    """Draws from whatever `generator` is: one that it holds, or a module's global one."""

    def __init__(self, generator):
        self.generator = generator

    def __iter__(self):
        return iter(sorted(range(12), key=lambda _: self.generator.random()))


class ByEpoch:
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        return ((index * 5 + self.epoch) % 12 for index in range(12))


def sampled(sampler):
    return {"dataset": numbers(), "batch_size": 2, "sampler": sampler}


def streamed(**options):
    return {"dataset": Stream(12, draws=True), "batch_size": 2, **options}


CASES = {
    "sequential": lambda: {"dataset": numbers(), "batch_size": 2},
    "unbatched": lambda: {"dataset": numbers(), "batch_size": None, "shuffle": True},
    "shuffled": lambda: {"dataset": numbers(), "batch_size": 2, "shuffle": True},
    "sharded": lambda: {"dataset": numbers(), "shuffle": True, "rank": 1, "world_size": 2},
    "mix": lambda: {"dataset": loaderd.mix([numbers(4), numbers(8)], [1, 2]), "batch_size": 2},
    "balance": lambda: {"dataset": loaderd.balance(numbers(), [1, 2, 3]), "batch_size": 2},
    "list with repeats": lambda: sampled([3, 1, 3, 3, 0, 1, 7, 3]),
    "RandomSampler": lambda: sampled(stock.RandomSampler(range(12))),
    "SubsetRandomSampler": lambda: sampled(stock.SubsetRandomSampler(range(2, 12))),
    "WeightedRandomSampler": lambda: sampled(stock.WeightedRandomSampler([1, 5, 1, 1], 10)),
    "DistributedSampler": lambda: sampled(stock.DistributedSampler(range(12), 2, 1)),
    "BatchSampler": lambda: {
        "dataset": numbers(),
        "batch_sampler": stock.BatchSampler(ByEpoch(), 3, drop_last=False),
    },
    "sampler with set_epoch": lambda: sampled(ByEpoch()),
    "sampler with global random": lambda: sampled(Shuffler(random)),
    "sampler with global NumPy": lambda: sampled(Shuffler(np.random)),
    "sampler holding a NumPy Generator": lambda: sampled(Shuffler(np.random.default_rng(1))),
    "sampler holding a RandomState": lambda: sampled(Shuffler(np.random.RandomState(1))),
    "sampler holding a Random": lambda: sampled(Shuffler(random.Random(1))),
    "sampler holding a torch Generator": lambda: sampled(
        stock.RandomSampler(range(12), generator=torch.Generator().manual_seed(1))
    ),
    "IterableDataset": streamed,
    "IterableDataset with workers": lambda: streamed(num_workers=2),
}


def state_in_mid_epoch(name):
    loader = DataLoader(**CASES[name](), seed=7)
    loader.set_epoch(3)
    batches = iter(loader)
    list(itertools.islice(batches, 2))
    return loader.state_dict()


def go_on(name, state):
    """The rest of the state's epoch, and the next one."""
    loader = DataLoader(**CASES[name](), digest=True)
    loader.load_state_dict(state)
    epochs = []
    for epoch in (3, 4):
        loader.set_epoch(epoch)
        values = (value for batch in loader for value in torch.as_tensor(batch).reshape(-1))
        epochs.append(" ".join(f"{value:g}" for value in values))
    return {"epochs": epochs, "digest": f"{loader.digest:016x}", "state": state}


@pytest.mark.parametrize("name", CASES)
def test_the_state_is_as_pinned(name):
    """It may have more keys, which let a resume check more."""
    state, pinned = state_in_mid_epoch(name), PINS[name]["state"]
    assert {key: state.get(key) for key in pinned} == pinned
    assert go_on(name, state)["epochs"] == PINS[name]["epochs"]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", PINS)
def test_the_pinned_state_goes_on_as_pinned(name):
    assert go_on(name, PINS[name]["state"]) == PINS[name]


if __name__ == "__main__":
    pin_files.add_missing("torch-states", {n: go_on(n, state_in_mid_epoch(n)) for n in CASES})
