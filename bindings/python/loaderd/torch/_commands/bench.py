"""`loaderd bench`."""

import collections
import time
from collections.abc import Iterator
from typing import Any

from loaderd._errors import ArgumentError
from loaderd.torch._commands.subject import FINE, Flags, Result, Subject

_BATCH_SIZE = 64


def bench(subject: Subject, flags: Flags) -> Result:
    epochs = flags.epochs or 1
    opened = time.perf_counter()
    with subject.open(flags, _BATCH_SIZE) as loader:
        steps = _steps(loader)
        next(steps)
        start, before = time.perf_counter(), loader.stats()["samples"]
        for done in steps:
            if done >= epochs and time.perf_counter() - start >= flags.seconds:
                break
        seconds, stats = time.perf_counter() - start, loader.stats()
    # A stream's batch counts as one in the statistics.
    samples = (stats["samples"] - before) * ((loader.batch_size or 1) if subject.is_stream else 1)
    digest = None if flags.no_digest else _take_digest(subject, flags, epochs)
    answer = {
        "samples_per_second": samples / seconds,
        "timed_samples": samples,
        "timed_seconds": seconds,
        "first_batch_seconds": start - opened,
        "batch_size": loader.batch_size,
        "epochs": epochs,
        "seed": loader.seed,
        "digest": digest,
        **{key: stats[key] for key in ("num_workers", "simd", "pillow_images", "limit")},
    }
    lines = [
        f"data         {subject.name}: {type(subject.dataset).__name__}",
        f"loader       {stats['num_workers']} workers, batches of {loader.batch_size}, "
        f"seed {loader.seed}",
        f"throughput   {samples / seconds:.0f} samples/s ({samples} in {seconds:.1f} s)",
        f"first batch  {1e3 * (start - opened):.0f} ms",
        f"Pillow       loaderd decoded {stats['pillow_images']} images in its place",
        *([f"digest       {digest}"] if digest else []),
        stats["limit"],
    ]
    return Result(FINE, answer, lines)


def _steps(loader: Any) -> Iterator[int]:
    """The number of epochs that are done, after each batch and each epoch."""
    for done in range(2**63):
        is_empty = True
        for _ in loader:
            is_empty = False
            yield done
        if is_empty:
            raise ArgumentError("an epoch of this dataset has no batch")
        yield done + 1


def run_epochs(loader: Any, epochs: int) -> None:
    for _ in range(epochs):
        collections.deque(loader, maxlen=0)


def _take_digest(subject: Subject, flags: Flags, epochs: int) -> str:
    with subject.open(flags, _BATCH_SIZE, digest=True) as loader:
        run_epochs(loader, epochs)
        return f"{loader.digest:016x}"
