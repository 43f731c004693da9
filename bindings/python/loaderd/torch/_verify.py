"""`loaderd.verify` for datasets whose samples Python makes."""

import contextlib
import itertools
import os
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from loaderd._errors import ArgumentError
from loaderd._verdict import Difference, Run, Verdict
from loaderd.torch._dataloader import DataLoader
from loaderd.torch._fingerprints import Fields, Fingerprinter, first_mismatch

_BATCH_SIZE = 16
# What is done to a run is done after its first step, so there have to be more.
_MIN_STEPS = 4
# So that a clock that is read in whole seconds has moved on.
_PAUSE_SECONDS = 1.0

_FROM_OUTSIDE = (
    "It changes even when nothing else does. Look for the clock, os.urandom, a process id, a shared "
    "counter, or a generator made with no seed, and draw from loaderd.rng() instead."
)
_FROM_HISTORY = (
    "It depends on which worker makes it, or on what that worker made before. Look for a counter, a "
    "cache that is changed in place, get_worker_info(), or random draws in __getitems__."
)


@dataclass(frozen=True)
class _Variant:
    name: str
    num_workers: int
    batch_size: int
    world_size: int = 1
    resumes: bool = False
    kills: bool = False


@dataclass
class _Step:
    indices: list[int]
    samples: list[Fields]
    batch: Fields


@dataclass
class _Outcome:
    epochs: list[list[_Step]] = field(default_factory=list)
    digest: int = 0


@dataclass
class _Trials:
    """Runs variants over the last `samples` of each epoch, or the first of a stream."""

    dataset: Any
    length: int | None  # None for a stream
    samples: int
    epochs: int
    options: dict[str, Any]

    @property
    def start(self) -> int:
        return 0 if self.length is None else self.length - self.samples

    def run(self, variant: _Variant) -> _Outcome:
        outcome = _Outcome()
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
        self, variant: _Variant, rank: int, place: dict[str, Any], outcome: _Outcome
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

    @staticmethod
    def _steps(loader: DataLoader[Any], kills: bool) -> Iterator[_Step]:
        for number, (samples, batch) in enumerate(loader):
            if kills and number == 0:
                os.kill(loader.stats()["processes"][-1], signal.SIGKILL)
            is_stream = isinstance(loader.dataset, torch.utils.data.IterableDataset)
            yield _Step([] if is_stream else loader.batch_info["index"].tolist(), samples, batch)


def _list_variants(is_stream: bool, many: int, size: int) -> list[_Variant]:
    """The first is the reference, and the second repeats it."""
    several = f"{many} worker{'s' if many > 1 else ''}"
    killed = _Variant("a worker killed", many, size, kills=True)
    if is_stream:  # It is only meant to repeat for one worker count.
        return [
            _Variant(several, many, size),
            _Variant("the same, a second later", many, size),
            _Variant("stopped and resumed", many, size, resumes=True),
            killed,
        ]
    other_size = 3 if size <= 2 else size // 2 + 1
    return [
        _Variant("1 worker", 1, size),
        _Variant("the same, a second later", 1, size),
        _Variant(f"{several}, batches of {other_size}", many, other_size),
        _Variant("2 ranks", 2, size, world_size=2),
        _Variant("stopped, resumed on 3 ranks", 1, size, world_size=3, resumes=True),
        killed,
        # Last, since later workers would inherit whatever this one opens or changes.
        _Variant("0 workers", 0, size),
    ]


def _by_position(steps: list[_Step], start: int) -> dict[tuple[int, int], tuple[int, Fields]]:
    """The index and fields of each sample and batch, by first position and then by length."""
    entries = {}
    for step in steps:
        indices = step.indices or range(start, start + len(step.samples))
        if len(step.samples) == len(indices):
            for offset, sample in enumerate(step.samples):
                entries[start + offset, 0] = indices[offset], sample
        entries[start, len(indices)] = indices[0], step.batch
        start += len(indices)
    entries[start, 0] = start, {}  # A longer run has a sample here.
    return entries


def _compare(reference: _Outcome, outcome: _Outcome, start: int) -> Difference | None:
    """A batch is compared if both runs have it, and only if all samples agree."""
    differences = []
    for epoch, (a, b) in enumerate(zip(reference.epochs, outcome.epochs, strict=True)):
        expected, found = _by_position(a, start), _by_position(b, start)
        for place in expected.keys() & found.keys():
            if mismatch := first_mismatch(expected[place][1], found[place][1]):
                differences.append(Difference(epoch, place[0], expected[place][0], *mismatch))
    return min(differences, key=_earliness, default=None)


def _earliness(difference: Difference) -> tuple[bool, int, int]:
    return difference.field.startswith("batch"), difference.epoch, difference.position


def _judge(trials: _Trials, variants: list[_Variant]) -> tuple[list[Run], list[Difference]]:
    reference = trials.run(variants[0])
    if not any(reference.epochs):
        raise ArgumentError(f"this {type(trials.dataset).__name__} has no samples")
    runs = [Run(variants[0].name, "same", f"{reference.digest:016x}")]
    differences = []
    time.sleep(_PAUSE_SECONDS)
    for variant in variants[1:]:
        rebatches = variant.batch_size != variants[0].batch_size or variant.world_size > 1
        if rebatches and not reference.epochs[0][0].samples:
            runs.append(Run(variant.name, "skipped", detail="__getitems__ gives whole batches"))
            continue
        try:
            outcome = trials.run(variant)
        except Exception as error:
            detail = (str(error).strip() or type(error).__name__).splitlines()[-1]
            runs.append(Run(variant.name, "failed", detail=detail))
            continue
        difference = _compare(reference, outcome, trials.start)
        result = "same" if outcome.digest == reference.digest and not difference else "different"
        detail = str(difference or "")
        runs.append(Run(variant.name, result, f"{outcome.digest:016x}", detail or None))
        differences += filter(None, [difference])
    return runs, differences


def _length_of(dataset: Any) -> int | None:
    if isinstance(dataset, torch.utils.data.IterableDataset):
        return None
    is_indexed = hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")
    if not is_indexed or isinstance(dataset, str | bytes):
        raise ArgumentError(
            "verify takes a dataset with __len__ and __getitem__, or an IterableDataset, and not a "
            f"{type(dataset).__name__}; for a loader, pass its dataset and collate_fn"
        )
    if len(dataset) == 0:
        raise ArgumentError(f"this {type(dataset).__name__} has no samples")
    return len(dataset)


def verify_python(
    dataset: Any,
    collate_fn: Callable[[Any], Any] | None,
    options: dict[str, Any],
    samples: int,
    epochs: int,
    num_workers: int,
    seed: int,
    batch_size: int | None = None,
) -> Verdict:
    length = _length_of(dataset)
    samples = min(samples, length or samples)
    batch_size = batch_size or max(1, min(samples // _MIN_STEPS, _BATCH_SIZE))
    options = {**options, "seed": seed, "collate_fn": Fingerprinter(collate_fn)}
    trials = _Trials(dataset, length, samples, epochs, options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This DataLoader will create")
        runs, differences = _judge(trials, _list_variants(length is None, num_workers, batch_size))
    extent = f"up to {samples}" if length is None else f"{samples} of {length}"
    title = f"{type(dataset).__name__}: {extent} samples in each of {epochs} epochs"
    if not differences:
        return Verdict(title, tuple(runs))
    cause = _FROM_HISTORY if runs[1].result == "same" else _FROM_OUTSIDE
    return Verdict(title, tuple(runs), min(differences, key=_earliness), cause)
