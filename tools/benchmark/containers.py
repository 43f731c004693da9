"""Times each container against ImageFolder and its usual reader, and Voxelize against NumPy.

    tools/dev run python tools/benchmark/containers.py FOLDER

FOLDER's JPEGs are copied into each container, in the page cache, and read shuffled through
RandomResizedCrop(224), RandomHorizontalFlip and Normalize.
"""

import argparse
import contextlib
import dataclasses
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from peers import loaderd_python
from peers.job import Job
from peers.process import PeerProcess
from peers.timing import time_turn
from workloads import CORES, WORKLOADS, find_photos

import loaderd

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from support.containers import ENCODERS, write  # noqa: E402

SHARDS = 8
USUAL_READERS = {"tf.data": "TFRecord", "webdataset": "WebDataset"}
VOXEL_SIZE = 0.05


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def medians(turns: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    """They take turns, so that a drift in the machine's speed touches all alike."""
    found = [[turn() for turn in turns.values()] for _ in range(rounds)]
    return dict(zip(turns, map(statistics.median, zip(*found, strict=True)), strict=True))


def write_containers(job: Job, root: Path) -> dict[str, loaderd.Dataset]:
    transform = loaderd_python.make_transform(job)
    lines = "".join(f"{path},{label}\n" for path, label in job.samples())
    datasets = {
        "ImageFolder": loaderd.ImageFolder(job.folder, transform),
        "FileList": loaderd.FileList(write(root / "list.csv", lines.encode()), transform),
    }
    samples = [(path.read_bytes(), label) for path, label in job.samples()]
    for kind, encode in ENCODERS.items():
        for shard in range(SHARDS):
            write(root / kind / f"{shard}.shard", encode(samples[shard::SHARDS]))
        datasets[kind] = getattr(loaderd, kind)(root / kind / "*", transform)
    os.sync()
    return datasets


def webdataset_batches(folder: Path, job: Job) -> Iterator[Any]:
    import torch
    import webdataset
    from peers.torch_pillow import make_transform

    data = webdataset.WebDataset(sorted(map(str, folder.iterdir())), shardshuffle=SHARDS).repeat()
    data = data.shuffle(100).decode("pil").to_tuple("jpg", "cls")
    data = data.map_tuple(make_transform(job), None)
    for images, _ in torch.utils.data.DataLoader(data, job.batch_size, num_workers=job.workers):
        yield images


def compare_containers(given: argparse.Namespace, root: Path) -> None:
    job = WORKLOADS["train"].write(find_photos(given.folder), root)
    job = dataclasses.replace(job, workers=CORES, seconds=given.seconds)
    turns: dict[str, Callable[[], float]] = {
        kind: lambda data=data: time_turn(loaderd_python.load(data, job), job)
        for kind, data in write_containers(job, root).items()
    }
    with contextlib.closing(PeerProcess("tf-data")) as tf_data:
        turns["tf.data"] = partial(tf_data.images_per_second, job)
        turns["webdataset"] = lambda: time_turn(webdataset_batches(root / "WebDataset", job), job)
        rates = medians(turns, given.rounds)
    for name, rate in rates.items():
        if kind := USUAL_READERS.get(name):
            print(f"{name:12} {rate:6.0f} images/s  {kind} is {rates[kind] / rate:.2f}x")
        else:
            print(
                f"{name:12} {rate:6.0f} images/s  {rate / rates['ImageFolder']:.3f} of ImageFolder"
            )


def make_sweep() -> Any:
    """What a 64-beam lidar sees of flat ground and ragged walls: 120,000 points."""
    random = np.random.default_rng(0)
    tilt, turn = np.meshgrid(np.radians(np.linspace(-24, -1, 64)), np.linspace(0, 6.28, 1875))
    walls = np.repeat(random.uniform(5, 60, 75), 25)[:, None]
    reach = np.minimum(-1.7 / np.tan(tilt), walls) + random.normal(0, 0.02, tilt.shape)
    columns = [reach * np.cos(turn), reach * np.sin(turn), reach * np.tan(tilt), np.cos(turn) ** 2]
    return np.stack([column.T.ravel() for column in columns], axis=1).astype(np.float32)


def numpy_voxelize(path: Path, pack: bool) -> Any:
    """The same voxels and means. `pack` sorts one integer a point, which is NumPy's fastest way."""
    points = np.fromfile(path, np.float32).reshape(-1, 4)
    voxels = np.floor(points[:, :3] / VOXEL_SIZE).astype(np.int32)
    if pack:
        x, y, z = (voxels[:, axis].astype(np.int64) + (1 << 20) for axis in range(3))
        keys, inverse = np.unique(x << 42 | y << 21 | z, return_inverse=True)
        voxels = np.stack([keys >> 42, keys >> 21, keys], axis=1) % (1 << 21) - (1 << 20)
    else:
        voxels, inverse = np.unique(voxels, axis=0, return_inverse=True)
    return voxels, np.bincount(inverse.ravel(), points[:, 3]) / np.bincount(inverse.ravel())


def compare_voxelizing(sweep: Path | None, root: Path) -> None:
    path = write(root / "cloud/0.bin", sweep.read_bytes() if sweep else make_sweep().tobytes())
    data = loaderd.PointClouds(path.parent, loaderd.ops.Voxelize(VOXEL_SIZE))
    assert np.array_equal(data.sample(0)["coords"], numpy_voxelize(path, pack=True)[0])
    works: dict[str, Callable[[], Any]] = {
        "Voxelize": partial(data.sample, 0),
        "numpy.unique of rows": partial(numpy_voxelize, path, pack=False),
        "numpy.unique of packed keys": partial(numpy_voxelize, path, pack=True),
    }
    times = medians({name: partial(seconds, work) for name, work in works.items()}, rounds=15)
    for name, taken in times.items():
        print(f"{name:28} {taken * 1e3:7.2f} ms a cloud  {taken / times['Voxelize']:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only Voxelize is timed")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1, help="of each turn, after warming up")
    parser.add_argument("--sweep", type=Path, help="a KITTI .bin file, in place of a generated one")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LOADERD_CACHE"] = f"{scratch}/cache"
        compare_voxelizing(given.sweep, Path(scratch))
        if given.folder:
            compare_containers(given, Path(scratch))


if __name__ == "__main__":
    main()
