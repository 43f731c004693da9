"""What a state knows of an indexed dataset: which samples it has, and its own state."""

import collections
import pathlib
import shutil

import datasets
import numpy as np
import pytest
import torch
from torch.utils import data as stock
from torchdata.stateful_dataloader import StatefulDataLoader
from torchvision.datasets import ImageFolder

import loaderd
from loaderd.torch import DataLoader
from support.torch_data import Function, kill_a_worker, plain
from support.torch_orders import check_every_step, resumed, rows, state_after, stored


def split(data, seed):
    return stock.random_split(data, [0.8, 0.2], torch.Generator().manual_seed(seed))[0]


def with_attribute(name, value):
    dataset = Function(int, 20)
    setattr(dataset, name, value)
    return dataset


CHANGES = {
    "Subset": lambda n: split(range(20), n),
    "nested": lambda n: stock.ConcatDataset([range(3), stock.Subset(split(range(20), n), [1, 2])]),
    "wrapped": lambda n: with_attribute("dataset", split(range(20), n)),
    "targets": lambda n: with_attribute("targets", np.arange(20) == n),
    "samples": lambda n: with_attribute("samples", [(f"/a/b/{i + n}.jpg", 0) for i in range(20)]),
    "tensors": lambda n: stock.TensorDataset(torch.arange(20).roll(n)),
    "Hugging Face": lambda n: datasets.Dataset.from_dict({"x": range(20)}).shuffle(seed=n),
    "mixed": lambda n: loaderd.mix([split(range(20), n), Function(int)], [1, 1]),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_strict_resume_notices_other_samples_of_the_same_length(name):
    state = stored(DataLoader(CHANGES[name](1)).state_dict())
    resumed(DataLoader(CHANGES[name](1)), state)
    with pytest.raises(loaderd.StateError, match="other samples.*strict=False"):
        resumed(DataLoader(CHANGES[name](2)), state)
    DataLoader(CHANGES[name](2)).load_state_dict(state, strict=False)


def test_a_folder_that_has_moved_resumes(photos, tmp_path):
    def make(root):
        return DataLoader(ImageFolder(root, lambda image: image.width), 4, collate_fn=torch.tensor)

    _, state, rest = state_after(make(photos), 2)
    assert rows(resumed(make(shutil.copytree(photos, tmp_path / "moved")), state)) == rest


def test_another_loaders_state_is_refused_with_the_way_on():
    with pytest.raises(loaderd.StateError, match="not a state of loaderd's.*set_epoch"):
        resumed(DataLoader(range(4)), StatefulDataLoader(range(4)).state_dict())


class Noisy(stock.Dataset):
    """Its state is the generator that it draws from."""

    def __len__(self):
        return 10

    def __getitem__(self, index):
        return index + torch.randn(1)

    def state_dict(self):
        return {"generator": torch.get_rng_state()}

    def load_state_dict(self, state):
        torch.set_rng_state(state["generator"])


class Counting(Noisy):
    made = 0

    def __getitem__(self, index):
        self.made += 1
        return torch.tensor([index, self.made])

    def state_dict(self):
        return {"made": self.made}

    def load_state_dict(self, state):
        self.made = state["made"]


def test_a_state_that_is_only_a_generators_suits_any_worker_count():
    check_every_step(lambda resumes: DataLoader(Noisy(), 4, num_workers=2 - resumes), epochs=2)


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}]
)
def test_each_workers_state_is_saved_as_torchdata_does(options):
    theirs = rows(StatefulDataLoader(Counting(), 2, **options))
    assert rows(DataLoader(Counting(), 2, **options)) == theirs
    check_every_step(lambda _: DataLoader(Counting(), 2, **options), epochs=2)


def test_a_workers_state_survives_its_death_and_needs_its_worker_count():
    loader, seen = DataLoader(Counting(), sampler=range(60), num_workers=2), []
    for step, batch in enumerate(loader):
        seen += rows([batch])
        if step == 9:
            state = loader.state_dict()
            kill_a_worker(loader)
    assert seen == [(index, index // 2 + 1) for index in range(60)]
    with pytest.raises(loaderd.StateError, match="num_workers=2"):
        resumed(DataLoader(Counting(), sampler=range(60), num_workers=1), state)


def test_a_users_state_comes_back_unchanged_through_json_and_torch_load(tmp_path):
    class Holder(Noisy):
        def state_dict(self):
            return self.state

        def load_state_dict(self, state):
            self.state = state

    first, second = Holder(), Holder()
    first.state = {
        "numbers": [1, 2**80, -0.5, float("inf"), None, True, np.float32(0.1)],
        "containers": ({1: "a", (2, 3): b"\xff"}, {4}, collections.deque([5]), pathlib.Path("a")),
        "arrays": [np.arange(4).reshape(2, 2), torch.ones(2, dtype=torch.bfloat16), torch.ones(0)],
        "loaderd.type": "tuple",
    }
    torch.save(stored(DataLoader(first).state_dict()), tmp_path / "state")
    resumed(DataLoader(second), torch.load(tmp_path / "state", weights_only=True))
    assert repr(second.state) == repr(first.state) and plain(second.state) == plain(first.state)


class WithStatefulIterator(stock.IterableDataset):
    def __iter__(self):
        return Counter()


class Counter:
    number = 0

    def __iter__(self):
        return self

    def __next__(self):
        if self.number == 10:
            raise StopIteration
        self.number += 1
        return self.number

    def state_dict(self):
        return {"number": self.number}

    def load_state_dict(self, state):
        LOADED.append(state)
        self.number = state["number"]


LOADED = []


@pytest.mark.parametrize("workers", [0, 2])
def test_an_iterators_state_is_used_as_torchdata_does(workers):
    def rest(kind):
        loader = kind(WithStatefulIterator(), 2, num_workers=workers)
        _, state, _ = state_after(loader, 3)
        return rows(resumed(kind(WithStatefulIterator(), 2, num_workers=workers), state))

    theirs = rest(StatefulDataLoader)
    LOADED.clear()
    assert rest(DataLoader) == theirs and (workers or LOADED)


def test_another_run_of_a_tables_rows_is_refused():
    data = datasets.Dataset.from_dict({"x": list(range(16))})
    loader = DataLoader(data.select(range(8)), 2)
    next(iter(loader))
    state = loader.state_dict()
    assert len(list(resumed(DataLoader(data.select(range(8)), 2), state))) == 3
    with pytest.raises(loaderd.StateError, match="other samples"):
        DataLoader(data.select(range(8, 16)), 2).load_state_dict(state)


def test_a_datasets_own_state_may_put_its_indices_back():
    class Reordered(stock.Subset):
        def state_dict(self):
            return {"indices": self.indices}

        def load_state_dict(self, state):
            self.indices = state["indices"]

    _, state, _ = state_after(DataLoader(Reordered(range(4), [3, 2, 1, 0]), 2), 1)
    assert rows(resumed(DataLoader(Reordered(range(4), [0, 1, 2, 3]), 2), state)) == [(1,), (0,)]
