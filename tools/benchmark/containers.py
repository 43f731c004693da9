"""Times each container against ImageFolder and its usual reader, and Voxelize against NumPy.

    tools/dev run python tools/benchmark/containers.py FOLDER [--tensorflow PYTHON]

FOLDER is an ImageFolder of JPEGs. They are copied into each container, in the page cache, and read
shuffled through RandomResizedCrop(224), RandomHorizontalFlip and Normalize.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import loaderd

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from support.containers import ENCODERS, samples_of, write  # noqa: E402
from support.data import MEAN, STD, train_ops  # noqa: E402

BATCH_SIZE = 50
SHARDS = 8
WORKERS = len(os.sched_getaffinity(0))
VOXEL_SIZE = 0.05


def seconds(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(works: dict[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """The works take turns, so that a drift in the machine's speed touches all alike."""
    times = [[seconds(work) for work in works.values()] for _ in range(1 + rounds)]
    return dict(zip(works, map(statistics.median, zip(*times[1:], strict=True)), strict=True))


def write_containers(folder: Path, count: int, root: Path) -> dict[str, loaderd.Dataset]:
    samples = list(itertools.islice(itertools.cycle(samples_of(folder)), count))
    lines = []
    for number, (image, label) in enumerate(samples):
        path = write(root / f"folder/{label:04}/{number}.jpg", image)
        lines.append(f"{path},{label}\n")
    datasets = {
        "ImageFolder": loaderd.ImageFolder(root / "folder", train_ops()),
        "FileList": loaderd.FileList(
            write(root / "list.csv", "".join(lines).encode()), train_ops()
        ),
    }
    for kind, encode in ENCODERS.items():
        for shard in range(SHARDS):
            write(root / kind / f"{shard}.shard", encode(samples[shard::SHARDS]))
        datasets[kind] = getattr(loaderd, kind)(root / kind / "*", train_ops())
    os.sync()
    return datasets


def drain(batches: Iterable[Any]) -> None:
    for _ in batches:
        pass


def loaderd_epoch(dataset: loaderd.Dataset) -> None:
    """A new loader each time, since an open one would work ahead during another's turn."""
    with loaderd.Loader(dataset, BATCH_SIZE, shuffle=True, num_workers=WORKERS) as loader:
        drain(loader)


def webdataset_seconds(folder: Path) -> float:
    import torch
    import webdataset
    from torchvision import transforms

    transform = transforms.Compose(
        [
            transforms.RandomResizedCrop(224),
            transforms.RandomHorizontalFlip(),
            transforms.ToTensor(),
            transforms.Normalize(MEAN, STD),
        ]
    )
    data = webdataset.WebDataset(sorted(map(str, folder.iterdir())), shardshuffle=SHARDS)
    data = data.shuffle(100).decode("pil").to_tuple("jpg", "cls").map_tuple(transform, None)
    loader = torch.utils.data.DataLoader(
        data, BATCH_SIZE, num_workers=WORKERS, persistent_workers=True
    )
    return median_seconds({"": partial(drain, loader)}, rounds=1)[""]


def compare_containers(arguments: argparse.Namespace, root: Path) -> None:
    datasets = write_containers(arguments.folder, arguments.images, root)
    epochs = {kind: partial(loaderd_epoch, dataset) for kind, dataset in datasets.items()}
    ours = median_seconds(dict(epochs), arguments.rounds)
    for kind, taken in ours.items():
        ratio = ours["ImageFolder"] / taken
        print(f"{kind:12} {arguments.images / taken:6.0f} images/s  {ratio:.3f} of ImageFolder")

    peers = {("webdataset", "WebDataset"): webdataset_seconds(root / "WebDataset")}
    if arguments.tensorflow:
        script = Path(__file__).with_name("tf_data.py")
        command = [arguments.tensorflow, script, root / "TFRecord/*", str(BATCH_SIZE)]
        peers["tf.data", "TFRecord"] = float(subprocess.check_output(command))
    for (peer, kind), taken in peers.items():
        ratio = taken / ours[kind]
        print(f"{peer:12} {arguments.images / taken:6.0f} images/s  {kind} is {ratio:.2f}x")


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
    times = median_seconds(works, rounds=15)
    for name, taken in times.items():
        print(f"{name:28} {taken * 1e3:7.2f} ms a cloud  {taken / times['Voxelize']:.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="without it, only Voxelize is timed")
    parser.add_argument("--images", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--tensorflow", help="a Python interpreter that has TensorFlow")
    parser.add_argument("--sweep", type=Path, help="a KITTI .bin file, in place of a generated one")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LOADERD_CACHE"] = f"{scratch}/cache"
        compare_voxelizing(arguments.sweep, Path(scratch))
        if arguments.folder:
            compare_containers(arguments, Path(scratch))


if __name__ == "__main__":
    main()
