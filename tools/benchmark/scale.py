"""Times the opening of very large datasets, and reading from a cold page cache.

    tools/dev run python tools/benchmark/scale.py open [--samples N] [--kinds KIND...]
    tools/dev run python tools/benchmark/scale.py cold FOLDER

Files are written under $TMPDIR, so point that at the storage to be measured.
"""

import argparse
import dataclasses
import io
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from pathlib import Path

import psutil
from containers import seconds, write_containers
from PIL import Image
from workloads import CORES, WORKLOADS, find_photos

import loaderd

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from support.containers import ENCODERS, write  # noqa: E402

# ImageNet's samples in a class, and about those in one of its shards.
GROUP = 1280
READER_THREADS = 32


def image_name(number: int) -> str:
    """As long as ImageNet's."""
    return "n{0:08}/n{0:08}_{1}.JPEG".format(number // GROUP, 10_000 + number % GROUP)


def write_dataset(kind: str, count: int, root: Path) -> Path:
    """Each sample is the same tiny JPEG. Returns the dataset's argument."""
    jpeg = io.BytesIO()
    Image.new("L", (8, 8)).save(jpeg, "JPEG")
    if kind in ENCODERS:
        shard = ENCODERS[kind]([(jpeg.getvalue(), 0)] * GROUP)
        for number in range(0, count, GROUP):
            write(root / f"{number:09}.shard", shard)
        return root / "*.shard"
    # A list's files are not looked at until they are read, so one class of them is enough.
    for first in range(0, count if kind == "ImageFolder" else GROUP, GROUP):
        original = write(root / image_name(first), jpeg.getvalue())
        for number in range(first + 1, first + GROUP):
            os.link(original, root / image_name(number))
    if kind == "ImageFolder":
        return root
    with open(root / "list.csv", "w") as listed:
        listed.writelines(f"{image_name(number)},{number // GROUP}\n" for number in range(count))
    return root / "list.csv"


def memory_bytes(field: str) -> int:
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) << 10


def index_bytes() -> int:
    return sum(each.size for each in psutil.Process().memory_maps() if "loaderd-index" in each.path)


def describe_opening(kind: str, argument: Path) -> str:
    before, start = memory_bytes("VmRSS"), time.perf_counter()
    data = getattr(loaderd, kind)(argument)
    opened = time.perf_counter()
    peak = memory_bytes("VmHWM") - before
    with loaderd.Loader(data, 256, num_workers=2) as loader:
        batches = iter(loader)
        next(batches)
        first_batch = time.perf_counter()
        loader.state_dict()
        saved = time.perf_counter()
        worker = psutil.Process(loader.stats()["processes"][-1]).memory_full_info().uss
    return (
        f"{len(data):,} samples open in {opened - start:.2f} s with a peak of {peak / 1e6:.0f} MB; "
        f"index {index_bytes() / len(data):.0f} bytes a sample; first batch "
        f"{first_batch - opened:.2f} s; first state {saved - first_batch:.2f} s; "
        f"a worker's own memory {worker / 1e6:.1f} MB"
    )


def time_opening(given: argparse.Namespace, root: Path) -> None:
    for kind in given.kinds:
        argument = write_dataset(kind, given.samples, root / kind)
        for state in ["scanned", "cached"] if kind in ENCODERS else ["listed"]:
            with ProcessPoolExecutor(1) as fresh:
                print(f"{kind}, {state}:", fresh.submit(describe_opening, kind, argument).result())


def evict(files: list[Path]) -> None:
    for path in files:
        with open(path, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_files(files: list[Path], threads: int) -> None:
    with ThreadPoolExecutor(threads) as pool:
        sum(pool.map(lambda path: len(path.read_bytes()), files))


def epoch(loader: loaderd.Loader) -> None:
    loader.set_epoch(loader.epoch + 1)  # drops the batches that were made ahead
    for _ in loader:
        pass


def time_cold_reads(given: argparse.Namespace, root: Path) -> None:
    job = dataclasses.replace(WORKLOADS["train"], batches=64).write(find_photos(given.folder), root)
    datasets = write_containers(job, root)
    photos = [path for path, _ in job.samples()]
    files = [*photos, *root.glob("*/*.shard")]

    def rate(work: Callable[[], object], cold: bool) -> str:
        if cold:
            evict(files)
        return f"{len(photos) / seconds(work):6.0f}"

    for threads in (CORES, READER_THREADS):
        found = rate(partial(read_files, photos, threads), cold=True)
        print(f"{found} files/s read cold by {threads} threads")
    for kind, data in datasets.items():
        with loaderd.Loader(data, job.batch_size, shuffle=True) as loader:
            _, warm, cold = (rate(partial(epoch, loader), cold) for cold in (False, False, True))
        print(f"{cold} images/s cold, {warm} warm: {kind}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    kinds = ["ImageFolder", "FileList", *ENCODERS]
    opening = commands.add_parser("open")
    opening.add_argument("--samples", type=int, default=1000 * GROUP)
    opening.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    opening.set_defaults(run=time_opening)
    cold = commands.add_parser("cold")
    cold.add_argument("folder", type=Path, help="holds JPEG photos")
    cold.set_defaults(run=time_cold_reads)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LOADERD_CACHE"] = f"{scratch}/cache"
        given.run(given, Path(scratch))


if __name__ == "__main__":
    main()
