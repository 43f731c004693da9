"""One turn of a loader."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from peers.job import Job

# Enough for every loader to have touched each of its buffers.
WARM_UP_BATCHES = 6
WARM_UP_SECONDS = 0.3


def check(images: Any, job: Job) -> None:
    images = np.asarray(images.as_array() if hasattr(images, "as_array") else images)
    shapes = [(job.batch_size, 3, job.size, job.size), (job.batch_size, job.size, job.size, 3)]
    if images.shape not in shapes or images.dtype != np.float32:
        raise ValueError(f"a batch is {images.dtype} of shape {images.shape}")
    if not -2.2 < images.min() < 0 < images.max() < 2.7:
        raise ValueError(f"a batch is not normalised: {images.min()} to {images.max()}")


def take(batches: Iterator[Any], least: int, seconds: float, multiple: int = 1) -> float:
    """Takes at least so many batches for at least so long, and returns batches a second."""
    count, start = 0, time.perf_counter()
    while count < least or count % multiple or time.perf_counter() - start < seconds:
        next(batches)
        count += 1
    return count / (time.perf_counter() - start)


def time_turn(batches: Any, job: Job) -> float:
    """The images a second of a generator of batches, which is then closed."""
    with contextlib.closing(batches):
        check(next(batches), job)
        # This also uses up what was made ahead, so the clock starts with the queues empty.
        take(batches, WARM_UP_BATCHES, WARM_UP_SECONDS)
        # Workers that each make whole batches finish together, so only whole turns are counted.
        return job.batch_size * take(batches, 1, job.seconds, job.workers)
