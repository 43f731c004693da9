"""Times each op on one 224x224 picture, beside torchvision on a Pillow image.

tools/dev run python tools/benchmark/ops.py PHOTO
"""

import argparse
import functools
import tempfile
import timeit
from collections.abc import Callable, Iterator
from typing import Any

from PIL import Image
from torchvision.transforms import v2

import loaderd
from loaderd import ops

Call = Callable[[], object]
OPS: list[tuple[str, dict[str, Any]]] = [
    ("Resize", {"size": 176}),
    ("RandomHorizontalFlip", {"p": 1}),
    ("Pad", {"padding": 4}),
    ("Pad", {"padding": 4, "padding_mode": "reflect"}),
    ("RandomGrayscale", {"p": 1}),
    ("ColorJitter", {"hue": 0.1}),
    ("ColorJitter", {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4, "hue": 0.1}),
]
FILTERED = ["ShearX", "ShearY", "Rotate"]


def microseconds(call: Call) -> float:
    return min(timeit.repeat(call, number=10, repeat=10)) * 1e5


def cases(folder: str, image: Image.Image) -> Iterator[tuple[str, Call, Call]]:
    """A name, a sample with the op, and torchvision's op."""
    for name, arguments in OPS:
        data = loaderd.ImageFolder(folder, getattr(ops, name)(**arguments), ["."])
        theirs = functools.partial(getattr(v2, name)(**arguments), image)
        yield f"{name} {' '.join(arguments)}", functools.partial(data.sample, 0), theirs
    for interpolation in ["nearest", "bilinear", "bicubic"]:
        data = loaderd.ImageFolder(folder, ops.RandAugment(1, interpolation=interpolation), ["."])
        changes = [data.explain(0, epoch=epoch)["ops"][0]["ops"][0] for epoch in range(200)]
        for name, epoch in sorted({c["op"]: epoch for epoch, c in enumerate(changes)}.items()):
            if name == "Identity" or (interpolation != "nearest" and name not in FILTERED):
                continue
            theirs = functools.partial(
                v2.RandAugment()._apply_image_or_video_transform,
                *(image, name, changes[epoch]["magnitude"], interpolation, {"others": None}),
            )
            label = f"RandAugment {name} {interpolation if name in FILTERED else ''}"
            yield label, functools.partial(data.sample, 0, epoch=epoch), theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo")
    image = Image.open(parser.parse_args().photo).convert("RGB").resize((224, 224))
    with tempfile.TemporaryDirectory() as folder:
        image.save(f"{folder}/photo.ppm")
        bare = functools.partial(loaderd.ImageFolder(folder, classes=["."]).sample, 0)
        print(f"{'microseconds that an op adds':50} {'loaderd':>8} {'Pillow':>8}")
        for name, ours, theirs in cases(folder, image):
            added = microseconds(ours) - microseconds(bare)
            print(f"{name:50} {added:8.0f} {microseconds(theirs):8.0f}")


if __name__ == "__main__":
    main()
