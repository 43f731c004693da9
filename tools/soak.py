#!/usr/bin/env python3
"""Kills and stops a loader's processes at random, and checks that nothing changes or leaks.

    tools/dev run python tools/soak.py FOLDER

A second, undisturbed loader runs beside it, and every batch of the two is compared byte for byte.
With --python the samples come through loaderd.torch, whose coordinator is stopped but never killed.
"""

import argparse
import contextlib
import itertools
import json
import os
import random
import select
import signal
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("LOADERD_LOG", "off")  # each restart would print a warning

import numpy as np

import loaderd
from loaderd import ops

BATCH_SIZE = 16
BATCHES_A_ROUND = 4
CALM_ROUNDS = 12
LONGEST_STOP_SECONDS = 0.05
# How far each measure may end above where it began. A heap wanders by a few pages.
ALLOWANCE = {"memory_kb": 2048, "slots_kb": 0, "descriptors": 0, "processes": 0}


class MadeInPython:
    def __init__(self, data: loaderd.Dataset) -> None:
        self._data = data

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return self._data.sample(index, seed=random.getrandbits(64))


def open_loader(folder: Path, python: bool, workers: int, seed: int) -> Any:
    transform = [ops.RandomResizedCrop(64), ops.RandomHorizontalFlip(), ops.Normalize(0.5, 0.25)]
    data = loaderd.ImageFolder(folder, transform)
    options = {"shuffle": True, "seed": seed, "digest": True, "distributed": False}
    if not python:
        return loaderd.Loader(data, BATCH_SIZE, num_workers=workers, prefetch=3, **options)
    from loaderd.torch import DataLoader

    return DataLoader(MadeInPython(data), BATCH_SIZE, num_workers=workers, **options)


def endless(loader: Any) -> Iterator[dict[str, Any]]:
    while True:
        yield from loader


def send(process: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        signal.pidfd_send_signal(process, number)


def strike(process: int, role: str, delay: float, stop: float | None, hits: list[str]) -> None:
    """`process` is a pidfd, so a pid that has been reused is never hit."""
    time.sleep(delay)
    has_exited = select.select([process], [], [], 0)[0]
    if not has_exited:
        hits.append(f"{role}_{'kills' if stop is None else 'stops'}")
        send(process, signal.SIGKILL if stop is None else signal.SIGSTOP)
    if stop is not None:
        time.sleep(stop)
        send(process, signal.SIGCONT)
    os.close(process)


@contextlib.contextmanager
def strikes(
    pids: list[int], within: float, draws: random.Random, spare_coordinator: bool
) -> Iterator[list[str]]:
    """Strikes one or two of the coordinator and workers, each at a random moment."""
    hits: list[str] = []
    threads = []
    for pid in draws.sample(pids, min(len(pids), draws.choice([1, 2]))):
        role = "coordinator" if pid == pids[0] else "worker"
        only_stop = draws.random() < 0.3 or (spare_coordinator and role == "coordinator")
        stop = draws.uniform(0, LONGEST_STOP_SECONDS) if only_stop else None
        with contextlib.suppress(ProcessLookupError):
            arguments = (os.pidfd_open(pid), role, draws.uniform(0, within), stop, hits)
            threads.append(threading.Thread(target=strike, args=arguments))
            threads[-1].start()
    yield hits
    for thread in threads:
        thread.join()


class Census:
    """What this process, and every process that the loader ever had, holds over time."""

    def __init__(self) -> None:
        self._pids = {os.getpid()}
        self._history: dict[str, list[int]] = {name: [] for name in ALLOWANCE}

    def take(self, pids: list[int]) -> None:
        totals: Counter[str] = Counter()
        for pid in self._pids | set(pids):
            self._pids.discard(pid)
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                totals += self._measure(pid)
                self._pids.add(pid)
        for name, history in self._history.items():
            history.append(totals[name])

    @staticmethod
    def _measure(pid: int) -> Counter[str]:
        folder = Path(f"/proc/{pid}")
        status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
        if "RssAnon" not in status:  # A zombie is a leak only if it is ours to reap.
            return Counter(processes=int(status["PPid"]) == os.getpid())
        descriptors = list((folder / "fd").iterdir())
        own = [path for path in descriptors if pid == os.getpid() and path.exists()]
        return Counter(
            processes=1,
            descriptors=len(descriptors),
            memory_kb=int(status["RssAnon"].split()[0]),
            slots_kb=sum(p.stat().st_blocks // 2 for p in own if "memfd:" in os.readlink(p)),
        )

    def trends(self) -> dict[str, dict[str, Any]]:
        """Compares the usual level of the last quarter with the highest of the first."""
        trends = {}
        for name, history in self._history.items():
            quarter = max(1, len(history) // 4)
            start, end = max(history[:quarter]), statistics.median_low(history[-quarter:])
            flat = end <= start + ALLOWANCE[name]
            trends[name] = {"start": start, "end": end, "peak": max(history), "flat": flat}
        return trends


def same(batch: dict[str, Any], expected: dict[str, Any]) -> bool:
    return all(np.array_equal(batch[name], expected[name]) for name in expected)


def soak(
    folder: Path, python: bool, kills: int, seconds: float, workers: int, seed: int
) -> dict[str, Any]:
    loader, calm = (open_loader(folder, python, count, seed) for count in (workers, 0))
    batches, calm_batches = endless(loader), endless(calm)
    draws, census = random.Random(seed), Census()
    counts: Counter[str] = Counter()
    start, busy_seconds, killed, wrong = time.monotonic(), 0.0, 0, 0
    # Slots get their pages on first use, so the first census waits until all have been used.
    for _ in range(CALM_ROUNDS):
        kept = list(itertools.islice(batches, BATCHES_A_ROUND))
        wrong += sum(not same(batch, next(calm_batches)) for batch in kept)
    census.take(loader.stats()["processes"])
    while killed < kills:
        round_start = time.monotonic()
        with strikes(loader.stats()["processes"], busy_seconds, draws, python) as hits:
            # They are kept over the strikes, which must not reach a batch that was handed out.
            kept = list(itertools.islice(batches, BATCHES_A_ROUND))
            busy_seconds = min(time.monotonic() - round_start, LONGEST_STOP_SECONDS) / 2
        counts.update(hits)
        wrong += sum(not same(batch, next(calm_batches)) for batch in kept)
        killed = counts["worker_kills"] + counts["coordinator_kills"]
        time.sleep(max(0, start + seconds * killed / kills - time.monotonic()))
        census.take(loader.stats()["processes"])
    stats = loader.stats()
    loader.close()
    return {
        **counts,
        **{name: stats[name] for name in ("worker_restarts", "coordinator_restarts", "batches")},
        "seconds": round(time.monotonic() - start, 1),
        "wrong_batches": wrong,
        "digest": f"{loader.digest:016x}",
        "undisturbed_digest": f"{calm.digest:016x}",
        "trends": census.trends(),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="an ImageFolder")
    parser.add_argument("--python", action="store_true", help="soak loaderd.torch instead")
    parser.add_argument("--kills", type=int, default=1000, help="brief stops come on top")
    parser.add_argument("--seconds", type=float, default=900, help="the time to spread them over")
    parser.add_argument("--workers", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    if given.kills < 1 or given.workers < 1:
        parser.error("--kills and --workers must be 1 or more")
    result = soak(**vars(given))
    print(json.dumps(result, indent=2))
    equal = result["wrong_batches"] == 0 and result["digest"] == result["undisturbed_digest"]
    return 0 if equal and all(trend["flat"] for trend in result["trends"].values()) else 1


if __name__ == "__main__":
    sys.exit(main())
