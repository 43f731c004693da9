"""Measures what the runtime costs beside the samples themselves.

tools/dev run python tools/benchmark/runtime.py overhead FOLDER   CPU shares and memory
tools/dev run python tools/benchmark/runtime.py tiny              batches with next to no work
tools/dev run python tools/benchmark/runtime.py scale COUNT       start-up with so many files
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

import loaderd
from loaderd import ops

MB = 1e6
CLASSES = 1000


def endless(loader: loaderd.Loader) -> Iterator[object]:
    while True:
        yield from loader


def read_for(batches: Iterator[object], seconds: float) -> float:
    """Batches a second."""
    start = time.perf_counter()
    count = 0
    while (elapsed := time.perf_counter() - start) < seconds:
        next(batches)
        count += 1
    return count / elapsed


def link_classes(folder: Path, targets: list[Path]) -> Path:
    folder.mkdir()
    for number, target in enumerate(targets):
        (folder / f"n{number:08}").symlink_to(target.resolve())
    return folder


def cpu_seconds(processes: list[psutil.Process]) -> list[float]:
    return [sum(process.cpu_times()[:2]) for process in processes]


def private_mb(process: psutil.Process) -> float:
    memory = process.memory_info()
    return (memory.rss - memory.shared) / MB


def segments_mb(label: str) -> float:
    files = [each for each in Path("/proc/self/fd").iterdir() if label in str(each.resolve())]
    return sum(each.stat().st_blocks * 512 for each in files) / MB


def overhead(scratch: Path, arguments: argparse.Namespace) -> None:
    transform = [
        ops.RandomResizedCrop(224),
        ops.RandomHorizontalFlip(),
        ops.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
    data = loaderd.ImageFolder(link_classes(scratch / "train", [arguments.folder] * 50), transform)
    with loaderd.Loader(data, arguments.batch_size, shuffle=True, drop_last=True) as loader:
        batches = endless(loader)
        read_for(batches, 3)
        processes = [psutil.Process(), *map(psutil.Process, loader.stats()["processes"])]
        before = cpu_seconds(processes)
        for _ in range(5):
            rate = read_for(batches, arguments.seconds / 5) * arguments.batch_size
            workers = " ".join(f"{private_mb(worker):.1f}" for worker in processes[2:])
            print(
                f"{rate:.0f} images/s; slots {segments_mb('loaderd-slot'):.0f} MB; private MB: "
                f"coordinator {private_mb(processes[1]):.1f}, workers {workers}"
            )
        used = [end - start for start, end in zip(before, cpu_seconds(processes), strict=True)]
    print(f"CPU time: trainer {used[0] / sum(used):.2%}, coordinator {used[1] / sum(used):.2%}")


def tiny(_: Path, arguments: argparse.Namespace) -> None:
    for batch_size in [1, 32, 1024]:
        for workers in [0, 1, 2]:
            with loaderd.Loader(loaderd.Range(10**9), batch_size, True, num_workers=workers) as one:
                batches = endless(one)
                next(batches)
                rate = read_for(batches, arguments.seconds / 9)
            print(f"batch_size {batch_size}, {workers} workers: {rate:.0f} batches/s")


def scale(scratch: Path, arguments: argparse.Namespace) -> None:
    """Every class is a link to one folder, so the listing reads no disk."""
    (scratch / "files").mkdir()
    for number in range(arguments.count // CLASSES):
        (scratch / "files" / f"n01440764_{number:05}.JPEG").write_bytes(b"P5 1 1 255 x")
    root = link_classes(scratch / "train", [scratch / "files"] * CLASSES)
    start = time.perf_counter()
    data = loaderd.ImageFolder(root)
    opened = time.perf_counter()
    with loaderd.Loader(data, 256, shuffle=True) as loader:
        batches = iter(loader)
        next(batches)
        started = time.perf_counter()
        loader.state_dict()
        saved = time.perf_counter()
        worker = private_mb(psutil.Process(loader.stats()["processes"][1]))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / MB
    print(
        f"{len(data)} files: listing {opened - start:.2f} s, first batch {started - opened:.3f} s, "
        f"first state {saved - started:.3f} s\n"
        f"index {segments_mb('loaderd-index') * MB / len(data):.1f} bytes a file, trainer's peak "
        f"{peak:.0f} MB, a worker's own {worker:.1f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seconds", type=float, default=15)
    commands = parser.add_subparsers(required=True)
    parsers = {each: commands.add_parser(each.__name__) for each in (overhead, tiny, scale)}
    for measure, command in parsers.items():
        command.set_defaults(measure=measure)
    parsers[overhead].add_argument("folder", type=Path)
    parsers[overhead].add_argument("--batch-size", type=int, default=256)
    parsers[scale].add_argument("count", type=int)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        arguments.measure(Path(scratch), arguments)


if __name__ == "__main__":
    main()
