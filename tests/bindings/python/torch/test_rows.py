"""Tensors that go straight into their batch give torch's batches."""

import os
import signal

import numpy as np
import pytest
import torch
from torch.utils import data as stock

from loaderd.torch import DataLoader

SIDE = 128
KEPT = {}
BUFFER = np.zeros((SIDE, SIDE), "f4")


def large(index, dtype=torch.float32):
    return torch.arange(SIDE * SIDE).view(SIDE, SIDE).add(index).to(dtype)


def refilled(index):
    BUFFER[:] = index
    return torch.from_numpy(BUFFER), index


SAMPLES = {
    "tuple": lambda n: (large(n), n, large(-n, torch.int64)),
    "list": lambda n: [n, large(n, torch.bfloat16)],
    "keys in any order": lambda n: dict([("a", large(n)), ("b", large(-n))][:: 1 if n % 3 else -1]),
    "some kept": lambda n: (KEPT.setdefault(n, large(n)) if n % 2 else large(n),),
    "keys swapped and kept": lambda n: (
        {"b": large(-n), "a": KEPT.setdefault(n, large(n))}
        if n % 2
        else {"a": large(n), "b": large(1)}
    ),
    "some transposed": lambda n: (large(n).t() if n % 3 == 1 else large(n),),
    "twice": lambda n: (large(n),) * 2,
    "types differ": lambda n: (large(n, torch.int32 if n % 4 == 2 else torch.float32),),
    "refilled array": refilled,
    "refilled tensor": lambda n: (KEPT.setdefault("one", large(0)).fill_(n),),
    "refilled dict": lambda n: KEPT.setdefault("all", {}).update(x=large(n)) or KEPT["all"],
    "many": lambda n: [large(n + number) for number in range(10)],
}


class Function:
    def __init__(self, function):
        self.function = function

    def __len__(self):
        return 21

    def __getitem__(self, index):
        return self.function(index)


def assert_torchs(loader, dataset, **options):
    expected = list(stock.DataLoader(dataset, 8, **options))
    torch.testing.assert_close(list(loader), expected, rtol=0, atol=0)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("num_workers", [1, 3])
def test_batches_are_torchs(name, num_workers):
    KEPT.clear()
    dataset = Function(SAMPLES[name])
    assert_torchs(DataLoader(dataset, 8, num_workers=num_workers), dataset)


def test_shapes_that_differ_are_torchs_error():
    dataset = Function(lambda n: (large(n).reshape(-1).clone() if n == 5 else large(n),))
    with pytest.raises(RuntimeError, match="stack expects each tensor to be equal size"):
        list(DataLoader(dataset, 8, num_workers=2))


@pytest.mark.parametrize("num_workers", [0, 2])
@pytest.mark.parametrize("sampler", [None, [4, 4, 0, -1], [3, torch.tensor(2)]])
def test_a_tensor_dataset_gives_torchs_batches(num_workers, sampler):
    images = torch.rand(30, 3, 40, 40).to(memory_format=torch.channels_last)
    table = stock.TensorDataset(images, torch.arange(30), torch.rand(2, 30).t().bfloat16())
    for dataset in (
        table,
        stock.Subset(stock.Subset(table, np.arange(29, 3, -1)), [7, 0, 2, 9, 1]),
    ):
        loader = DataLoader(dataset, 8, sampler=sampler, num_workers=num_workers)
        assert_torchs(loader, dataset, sampler=sampler)
        assert all(tensor.is_contiguous() for tensor in next(iter(loader)))
    with pytest.raises(IndexError, match="index 30 is out of bounds"):
        list(DataLoader(table, 2, sampler=[0, 30], num_workers=num_workers))


def test_a_worker_killed_among_its_rows_changes_nothing(tmp_path):
    def sample(index):
        if stock.get_worker_info() and index in (2, 13) and not (tmp_path / str(index)).exists():
            (tmp_path / str(index)).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return {"image": large(index)}

    loader = DataLoader(Function(sample), 8, num_workers=3)
    assert_torchs(loader, loader.dataset)
    assert loader.stats()["worker_restarts"] == 2


def test_generators_that_share_a_twister_draw_alike_in_any_worker():
    legacy = np.random.RandomState(0)
    modern = np.random.Generator(legacy._bit_generator)
    dataset = Function(lambda index: modern.random() + legacy.rand() if index % 3 == 2 else 0.0)
    results = [torch.cat(list(DataLoader(dataset, 2, seed=1, num_workers=n))) for n in range(3)]
    assert results[0].equal(results[1]) and results[0].equal(results[2])
