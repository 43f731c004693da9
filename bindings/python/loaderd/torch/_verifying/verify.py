"""`loaderd.verify` for datasets whose samples Python makes."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import torch

from loaderd._errors import ArgumentError
from loaderd._verdict import Difference, Run, Verdict, write_title
from loaderd.torch._verifying.fingerprints import Fields, Fingerprinter, first_mismatch
from loaderd.torch._verifying.trials import Outcome, Step, Trials, Variant

_BATCH_SIZE = 16
# What is done to a run is done after its first step, so there have to be more.
_MIN_STEPS = 4
# So that a clock that is read in whole seconds has moved on.
_PAUSE_SECONDS = 1.0

_FROM_OUTSIDE = (
    "It changes even when nothing else does. Look for the clock, os.urandom, a process id, a "
    "shared counter, or a generator made with no seed, and draw from loaderd.rng() instead."
)
_FROM_HISTORY = (
    "It depends on which worker makes it, or on what that worker made before. Look for a counter, "
    "a cache that is changed in place, get_worker_info(), or random draws in __getitems__."
)


def _list_variants(is_stream: bool, many: int, size: int) -> list[Variant]:
    """The first is the reference, and the second repeats it."""
    several = f"{many} worker{'s' if many > 1 else ''}"
    killed = Variant("a worker killed", many, size, kills=True)
    if is_stream:  # Every variant has `many` streams, whose batches depend on their size.
        return [
            Variant(several, many, size),
            Variant("the same, a second later", many, size),
            Variant("1 worker for all streams", 1, size),
            Variant("stopped and resumed", many, size, resumes=True),
            killed,
        ]
    other_size = 3 if size <= 2 else size // 2 + 1
    return [
        Variant("1 worker", 1, size),
        Variant("the same, a second later", 1, size),
        Variant(f"{several}, batches of {other_size}", many, other_size),
        Variant("2 ranks", 2, size, world_size=2),
        Variant("stopped, resumed on 3 ranks", 1, size, world_size=3, resumes=True),
        killed,
        # Last, since later workers would inherit whatever this one opens or changes.
        Variant("0 workers", 0, size),
    ]


def _by_position(steps: list[Step], start: int) -> dict[tuple[int, int], tuple[int, Fields]]:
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


def _compare(reference: Outcome, outcome: Outcome, start: int) -> Difference | None:
    """A batch is compared if both runs have it, and only if all samples agree."""
    differences = []
    for epoch, (a, b) in enumerate(zip(reference.epochs, outcome.epochs, strict=True)):
        expected, found = _by_position(a, start), _by_position(b, start)
        for place in expected.keys() & found.keys():
            (index, fields), (_, other) = expected[place], found[place]
            if mismatch := first_mismatch(fields, other):
                differences.append(Difference(epoch, index, *mismatch, in_batch=place[1] > 0))
    return min(differences, key=_earliness, default=None)


def _earliness(difference: Difference) -> tuple[bool, int, int]:
    return difference.in_batch, difference.epoch, difference.index


def _judge(trials: Trials, variants: list[Variant]) -> tuple[list[Run], list[Difference]]:
    reference = trials.run(variants[0])
    if not any(reference.epochs):
        raise ArgumentError(f"this {type(trials.dataset).__name__} has no samples")
    runs = [Run(variants[0].name, "same", f"{reference.digest:016x}")]
    differences: list[Difference] = []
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
        where = f"first in {difference}" if difference else None
        runs.append(Run(variant.name, result, f"{outcome.digest:016x}", where, outcome.restarts))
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
    options["streams"] = num_workers if length is None else None
    trials = Trials(dataset, length, samples, epochs, options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "This DataLoader will create")
        runs, differences = _judge(trials, _list_variants(length is None, num_workers, batch_size))
    extent = f"up to {samples}" if length is None else f"{samples} of {length}"
    title = write_title(dataset, extent, epochs)
    if not differences:
        return Verdict(title, tuple(runs))
    cause = _FROM_HISTORY if runs[1].result == "same" else _FROM_OUTSIDE
    return Verdict(title, tuple(runs), min(differences, key=_earliness), cause)
