"""Times loaderd on a GPU beside its baselines, all in one run. `tools/gpu-check` calls it.

tools/dev run python tools/benchmark/gpu.py FOLDER [--nvjpeg PROGRAM]
"""

import argparse
import itertools
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
import torchvision
from peers.job import ENDLESS_EPOCH, MEAN, STD
from torchvision import transforms
from workloads import CORES, WORKER_COUNTS, Workload, find_photos, untouched

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader

BATCH_SIZE = 256
SIZE = 224
FEW_WORKERS = min(8, CORES)
ROUNDS = 3
WARM_UP_SECONDS = 0.5
UPLOAD_BATCHES = 32


def report(name: str, value: float, unit: str, note: str = "") -> None:
    print(f"{name:<44}{value:>12,.1f} {unit:<10}{note}", flush=True)


def judge(name: str, value: float, unit: str, target: float) -> None:
    report(name, value, unit, f"target {target:,}: {'met' if value >= target else 'MISSED'}")


def timed(work: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    start = time.perf_counter()
    work()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def images_a_second(step: Callable[[], object], seconds: float, warm_up_steps: int = 16) -> float:
    """The median of a few rounds, after enough steps to use up what was prefetched."""

    def rate(duration: float) -> float:
        def run() -> None:
            nonlocal steps
            end = time.perf_counter() + duration
            while time.perf_counter() < end:
                step()
                steps += 1

        steps = 0
        elapsed = timed(run)
        return steps * BATCH_SIZE / elapsed

    for _ in range(warm_up_steps):
        step()
    rate(WARM_UP_SECONDS)
    return statistics.median(rate(seconds) for _ in range(ROUNDS))


def endless(loader: Iterable[Any]) -> Iterator[Any]:
    return itertools.chain.from_iterable(itertools.repeat(loader))


def upload() -> None:
    """The workers have finished before the clock starts, so only delivery is timed."""
    batch = torch.ones(BATCH_SIZE, 3, SIZE, SIZE, dtype=torch.uint8)
    pinned, target = batch.pin_memory(), batch.cuda()
    loader = DataLoader(
        [batch] * UPLOAD_BATCHES,
        batch_size=None,
        num_workers=2,
        prefetch_factor=UPLOAD_BATCHES // 2,
        persistent_workers=True,
        device="cuda",
    )

    def plain() -> float:
        return timed(lambda: [target.copy_(pinned, True) for _ in range(UPLOAD_BATCHES)])

    def ours() -> float:
        batches = iter(loader)
        time.sleep(2)
        return timed(lambda: sum(1 for _ in batches))

    with loader:
        # The first pass locks the pages.
        times = [(plain(), ours()) for _ in range(ROUNDS + 1)][1:]
    gigabytes = UPLOAD_BATCHES * batch.nbytes / 1e9
    theirs, own = (gigabytes / statistics.median(each) for each in zip(*times, strict=True))
    report("cudaMemcpyAsync from pinned memory", theirs, "GB/s")
    report("loaderd's upload", own, "GB/s")
    judge("  as a share", 100 * own / theirs, "%", 90)


def open_loader(folder: str, workers: int, decodes: bool, **form: Any) -> DataLoader[Any]:
    crop = [ops.RandomResizedCrop(SIZE), ops.RandomHorizontalFlip()]
    data = loaderd.ImageFolder(folder, [*crop, ops.Normalize(MEAN, STD, **form)])
    return DataLoader(
        data, BATCH_SIZE, True, num_workers=workers, device="cuda", device_decode=decodes
    )


def scaling(folder: str, decodes: bool, seconds: float) -> dict[int, float]:
    rates = {}
    for workers in WORKER_COUNTS:
        with open_loader(folder, workers, decodes) as loader:
            rates[workers] = images_a_second(endless(loader).__next__, seconds)
            device = loader.stats()["device"]
        name = f"loaderd, {'GPU' if decodes else 'CPU'} decoding, {workers} workers"
        note = f"{device['buffer_bytes'] / 1e6:.0f} MB of buffers, {device['declined']} declined"
        report(name, rates[workers], "images/s", note)
    return rates


def torch_loader(folder: str, seconds: float) -> None:
    crop = [transforms.RandomResizedCrop(SIZE), transforms.RandomHorizontalFlip()]
    transform = transforms.Compose([*crop, transforms.ToTensor(), transforms.Normalize(MEAN, STD)])
    data = torchvision.datasets.ImageFolder(folder, transform)
    sampler = torch.utils.data.RandomSampler(data, num_samples=ENDLESS_EPOCH)
    workers = WORKER_COUNTS[-1]
    loader = torch.utils.data.DataLoader(
        data, BATCH_SIZE, sampler=sampler, num_workers=workers, pin_memory=True
    )
    batches = ([tensor.cuda(non_blocking=True) for tensor in batch] for batch in endless(loader))
    # Its batches come in waves of one a worker, so a round has to span several.
    try:
        rate = images_a_second(batches.__next__, 3 * seconds, warm_up_steps=3 * workers)
    except RuntimeError as error:
        print(f"torch's DataLoader failed: {str(error).splitlines()[0]}")
    else:
        report(f"torch's DataLoader, {workers} workers", rate, "images/s")


def nvjpeg(program: Path, photos: list[Path], seconds: float) -> float:
    """The best rate of any back end and thread count."""
    best = 0.0
    listing = "".join(f"{path}\n" for path in photos)
    for backend, threads in itertools.product(["hardware", "gpu-hybrid", "hybrid"], WORKER_COUNTS):
        command = [program, backend, *map(str, (threads, BATCH_SIZE, seconds))]
        run = subprocess.run(command, input=listing, capture_output=True, text=True)
        name = f"nvJPEG {backend}, {threads} threads"
        if run.returncode != 0:
            print(f"{name}: {run.stderr.strip()}")
            continue
        report(name, float(run.stdout), "images/s", "decoding alone")
        best = max(best, float(run.stdout))
    return best


def training(folder: str, seconds: float) -> None:
    torch.backends.cudnn.benchmark = True
    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)

    def rate(batches: Iterator[Any]) -> float:
        def step() -> None:
            images, labels = next(batches)
            with torch.autocast("cuda", torch.bfloat16):
                loss = torch.nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()

        return images_a_second(step, seconds)

    with open_loader(folder, 0, decodes=False, channels_last=True) as loader:
        batch = next(iter(loader))
    resident = rate(itertools.repeat(batch))
    report("ResNet-50 on a resident batch", resident, "images/s")
    for decodes in (False, True):
        with open_loader(folder, FEW_WORKERS, decodes, channels_last=True) as loader:
            share = 100 * rate(endless(loader)) / resident
        judge(f"  fed by loaderd, {'GPU' if decodes else 'CPU'} decoding", share, "%", 95)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="any folder with JPEGs below it")
    parser.add_argument("--nvjpeg", type=Path, help="the program built from nvjpeg.cu")
    parser.add_argument("--seconds", type=float, default=1.5, help="of one round")
    arguments = parser.parse_args()
    photos = find_photos(arguments.folder)
    if not photos:
        parser.error(f"there are no JPEGs below {arguments.folder}")
    loaderd.Loader(loaderd.Range(1), device="cuda")  # says what is missing, if anything is
    print(f"{torch.cuda.get_device_name()}, {CORES} cores, {len(photos)} photos")
    upload()
    with tempfile.TemporaryDirectory() as scratch:
        workload = Workload("Training", untouched, batch_size=BATCH_SIZE)
        folder = workload.write(photos, Path(scratch)).folder
        rates = scaling(folder, True, arguments.seconds)
        ours = max(rate for workers, rate in rates.items() if workers <= FEW_WORKERS)
        judge("  best with at most 8 (target for an H100)", ours, "images/s", 62_000)
        scaling(folder, False, arguments.seconds)
        torch_loader(folder, arguments.seconds)
        if arguments.nvjpeg and (theirs := nvjpeg(arguments.nvjpeg, photos, arguments.seconds)):
            judge("  loaderd's whole pipeline over the best", ours / theirs, "times", 2)
        training(folder, arguments.seconds)


if __name__ == "__main__":
    main()
