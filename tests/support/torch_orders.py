"""Samplers and streams as people write them, and what tests of resuming share."""

import itertools
import json
import os
import random

import numpy as np
import torch
from torch.utils.data import IterableDataset, get_worker_info


def own_part(items):
    info = get_worker_info()
    return items if info is None else items[info.id :: info.num_workers]


class Shuffled(IterableDataset):
    """Has no state. Each row is a number, and a draw."""

    def __init__(self, length=30):
        self.length = length

    def __iter__(self):
        numbers = own_part(list(range(self.length)))
        random.shuffle(numbers)
        return (torch.tensor([n, np.random.rand()], dtype=torch.float64) for n in numbers)


class Seekable(Shuffled):
    """Knows its place, and starts over at its end."""

    place = 0
    made = 0

    def __iter__(self):
        for number in own_part(list(range(self.length)))[self.place :]:
            self.place += 1
            self.made += 1
            yield torch.tensor([number, np.random.rand()], dtype=torch.float64)
        self.place = 0

    def state_dict(self):
        return {"place": self.place}

    def load_state_dict(self, state):
        self.place = state["place"]


class ShufflesInPlace(IterableDataset):
    """A sampler too. Its order depends on every epoch before."""

    def __init__(self, length=30):
        self.order = list(range(length))

    def __iter__(self):
        random.shuffle(self.order)
        return iter(own_part(self.order))


class Unrepeatable(IterableDataset):
    """A sampler too."""

    def __iter__(self):
        return iter(own_part(random.Random(os.urandom(8)).sample(range(30), 30)))


class ResumesOnce:
    """A sampler that repeats indices, and whose loaded place is for its next pass only."""

    def __init__(self, length=30):
        self.length, self.passes, self.given, self.skip = length, 0, 0, None

    def __len__(self):
        return self.length

    def __iter__(self):
        if self.skip is None:
            self.passes += 1
        self.given, self.skip = self.skip or 0, None
        order = np.random.default_rng(self.passes).integers(self.length, size=self.length)
        for index in order[self.given :].tolist():
            self.given += 1
            yield index

    def state_dict(self):
        return {"passes": self.passes, "given": self.given}

    def load_state_dict(self, state):
        self.passes, self.skip = state["passes"], state["given"]


def rows(batches):
    return [tuple(row.reshape(-1).tolist()) for batch in batches for row in batch]


def stored(state):
    return json.loads(json.dumps(state))


def state_after(loader, count):
    """The rows of `count` batches, the state then, and the rest of the epoch."""
    batches = iter(loader)
    first = rows(itertools.islice(batches, count))
    return first, stored(loader.state_dict()), rows(batches)


def resumed(loader, state):
    loader.load_state_dict(state)
    return loader


def check_every_step(make, epochs=3):
    """`make(resuming)` gives a loader. A state from any step or end must give all that follows."""

    def run(loader):
        steps = []
        for _ in range(loader.epoch, epochs):
            steps += [(rows([batch]), stored(loader.state_dict())) for batch in loader]
            steps.append(([], stored(loader.state_dict())))
        return steps

    steps = run(make(False))
    assert len(steps) > 2 * epochs
    for done, (_, state) in enumerate(steps, 1):
        rest = run(resumed(make(True), state))
        assert sum((r for r, _ in rest), []) == sum((r for r, _ in steps[done:]), []), done
