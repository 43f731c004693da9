"""The files and pipelines that compare.py times, all made from one folder of photos."""

import io
import itertools
import os
import random
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from peers.job import Job
from PIL import Image, ImageOps

CORES = len(os.sched_getaffinity(0))
WORKER_COUNTS = sorted({min(2**power, CORES) for power in range(CORES.bit_length() + 1)})
CLASSES = 8
MAX_PHOTOS = 2048
LARGE_SIZE = (4000, 3000)
LARGE_PHOTOS = 8
Jpegs = Callable[[list[Path]], list[bytes]]


def find_photos(folder: Path) -> list[Path]:
    """The JPEGs below `folder`, or an even spread of them."""
    found = sorted(
        Path(parent, name)
        for parent, _, names in os.walk(folder, followlinks=True)
        for name in names
        if name.lower().endswith((".jpg", ".jpeg")) and not name.startswith(".")
    )
    return found[:: len(found) // MAX_PHOTOS + 1]


def encode(image: Image.Image, quality: int) -> bytes:
    jpeg = io.BytesIO()
    image.save(jpeg, "JPEG", quality=quality, subsampling="4:2:0")
    return jpeg.getvalue()


def read(path: Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")


def untouched(photos: list[Path]) -> list[bytes]:
    return [path.read_bytes() for path in photos]


def recompressed(photos: list[Path]) -> list[bytes]:
    return [encode(read(path), 75) for path in photos]


def thumbnails(photos: list[Path]) -> list[bytes]:
    return [encode(ImageOps.fit(read(path), (64, 64)), 75) for path in photos]


def mosaics(photos: list[Path]) -> list[bytes]:
    """Photos side by side, since one enlarged photo would have far less detail than a camera's."""
    choose = random.Random(0).choice
    jpegs = []
    for _ in range(LARGE_PHOTOS):
        canvas = Image.new("RGB", LARGE_SIZE)
        for corner in itertools.product(range(0, canvas.width, 500), range(0, canvas.height, 375)):
            canvas.paste(ImageOps.fit(read(choose(photos)), (500, 375)), corner)
        jpegs.append(encode(canvas, 90))
    return jpegs


@dataclass(frozen=True)
class Workload:
    title: str
    jpegs: Jpegs
    train: bool = True
    size: int = 224
    batch_size: int = 64
    batches: int = 32

    def write(self, photos: list[Path], scratch: Path) -> Job:
        """Copies, not links, so that no format has more of its bytes in the CPU's caches."""
        folder = scratch / self.jpegs.__name__
        if not folder.exists():
            jpegs = itertools.cycle(self.jpegs(photos))
            for number in range(self.batches * self.batch_size):
                path = folder / f"{number % CLASSES}/{number:06}.jpg"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(next(jpegs))
            os.sync()
        return Job(str(folder), self.train, self.size, self.batch_size)


WORKLOADS = {
    "train": Workload("Training", untouched),
    "eval": Workload("Evaluation", untouched, train=False),
    "q75": Workload("4:2:0, quality 75", recompressed),
    "small": Workload("64x64", thumbnails, size=64, batch_size=256),
    "large": Workload("12 megapixels", mosaics, batch_size=4 * CORES, batches=8),
}
