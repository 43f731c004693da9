"""Python datasets for the tests of loaderd.torch. Spawned workers import them from here."""

import os
import random
import signal
from contextlib import suppress

import numpy as np
import torch
from torch.utils.data import Dataset, IterableDataset, get_worker_info

import loaderd


class Draws(Dataset):
    """Each row is its index, then a draw from every generator that a dataset might use."""

    def __init__(self, length=24):
        self.length = length
        self.numpy = np.random.default_rng(0)
        self.legacy = np.random.RandomState(0)
        self.nested = {"python": [random.Random(0)], "torch": torch.Generator()}

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        draws = [
            random.random(),
            random.gauss(0, 1),
            np.random.rand(),
            np.random.randn(),
            torch.rand(()).item(),
            torch.randn(()).item(),
            loaderd.rng().random(),
            self.numpy.random(),
            self.legacy.randn(),
            self.nested["python"][0].random(),
            torch.rand((), generator=self.nested["torch"]).item(),
        ]
        return torch.tensor([index if isinstance(index, int) else -1, *draws], dtype=torch.float64)


class Sentences(Dataset):
    def __len__(self):
        return 30

    def __getitem__(self, index):
        length = int(torch.randint(1, 9, ()))
        return {
            "tokens": torch.randint(100, (length,)),
            # A sum that is large enough for torch to split among threads.
            "weight": torch.rand(200_000).sum(),
            "noise": np.random.randn(length),
            "name": f"sentence {index}",
        }


def pad_sentences(samples):
    random.shuffle(samples)
    tokens = torch.nn.utils.rnn.pad_sequence([each["tokens"] for each in samples])
    return {
        "tokens": tokens * (torch.rand(tokens.shape) > 0.15),
        **{key: [each[key] for each in samples] for key in ("weight", "noise", "name")},
    }


class Stream(IterableDataset):
    """Splits a range among the workers in torch's usual way, unevenly."""

    def __init__(self, length=23, draws=False):
        self.length = length
        self.draws = draws

    def __iter__(self):
        info = get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        for number in range(self.length):
            if number * number % 7 % workers == worker:
                yield number + random.random() if self.draws else number


class Function(Dataset):
    def __init__(self, function, length=12):
        self.function = function
        self.length = length

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        return self.function(index)


def plain(value):
    """`value` in a form that `==` compares bit for bit."""
    if isinstance(value, torch.Tensor):
        return str(value.dtype), value.tolist()
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def table(batches):
    """The rows of batches of `Draws`."""
    return [tuple(row) for batch in batches for row in batch.tolist()]


def kill_a_worker(loader):
    workers = loader.stats()["processes"][1:]
    # The last one killed may not have been replaced yet.
    with suppress(ZeroDivisionError, ProcessLookupError):
        os.kill(workers[loader.step % len(workers)], signal.SIGKILL)


def small_cnn(classes):
    nn = torch.nn
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, stride=2),
        nn.ReLU(),
        nn.Dropout(0.3),
        nn.AdaptiveAvgPool2d(2),
        nn.Flatten(),
        nn.Linear(32, classes),
    )
