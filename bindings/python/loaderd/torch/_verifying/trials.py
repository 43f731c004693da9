"""Loads a Python dataset in one way after another, for `loaderd.verify`."""

import contextlib
import itertools
import os
import signal
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from loaderd.torch._dataloader import DataLoader
from loaderd.torch._verifying.fingerprints import Fields


@dataclass(frozen=True)
class Variant:
    name: str
    num_workers: int
    batch_size: int
    world_size: int = 1
    resumes: bool = False
    kills: bool = False


@dataclass
class Step:
    indices: list[int]
    samples: list[Fields]
    batch: Fields


@dataclass
class Outcome:
    epochs: list[list[Step]] = field(default_factory=list)
    digest: int = 0
    restarts: int = 0


@dataclass
class Trials:
    """Runs variants over the last `samples` of each epoch, or the first of a stream."""

    dataset: Any
    length: int | None  # None for a stream
    samples: int
    epochs: int
    options: dict[str, Any]

    @property
    def start(self) -> int:
        return 0 if self.length is None else self.length - self.samples

    def run(self, variant: Variant) -> Outcome:
        outcome = Outcome()
        for epoch in range(self.epochs):
            place = {"epoch": epoch, "position": self.start}
            steps, most = [], -(-self.samples // variant.batch_size)
            if variant.resumes and epoch == 0:
                with self._open(replace(variant, world_size=1), 0, place, outcome) as loader:
                    steps = list(itertools.islice(self._steps(loader, kills=False), 1))
                    place = loader.state_dict()
            ranks = []
            for rank in range(variant.world_size if place["epoch"] == epoch else 0):
                with self._open(variant, rank, place, outcome) as loader:
                    own = self._steps(loader, variant.kills and epoch == 0)
                    ranks.append(list(itertools.islice(own, most - len(steps))))
            steps += filter(None, itertools.chain(*itertools.zip_longest(*ranks)))
            outcome.epochs.append(steps)
        return outcome

    @contextlib.contextmanager
    def _open(
        self, variant: Variant, rank: int, place: dict[str, Any], outcome: Outcome
    ) -> Iterator[DataLoader[Any]]:
        options = {**self.options, "num_workers": variant.num_workers, "digest": True}
        if self.length is not None:
            options |= {"shuffle": True, "pad": False}
            options |= {"rank": rank, "world_size": variant.world_size}
        if variant.num_workers == 0:
            options["multiprocessing_context"] = None
        if variant.kills:
            options["prefetch_factor"] = 1
        with DataLoader[Any](self.dataset, variant.batch_size, **options) as loader:
            loader.load_state_dict({**loader.state_dict(), **place})
            yield loader
            outcome.digest = (outcome.digest + (loader.digest or 0)) % 2**64
            outcome.restarts += loader.stats()["worker_restarts"]

    def _steps(self, loader: DataLoader[Any], kills: bool) -> Iterator[Step]:
        for number, (samples, batch) in enumerate(loader):
            if kills and number == 0:
                os.kill(loader.stats()["processes"][-1], signal.SIGKILL)
            indices = [] if self.length is None else loader.batch_info["index"].tolist()
            yield Step(indices, samples, batch)
