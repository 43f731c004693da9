"""Other people's photos and format samples, against Pillow and torchvision."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from torchvision import transforms

import loaderd
from loaderd import ops
from support.data import MEAN, STD, eval_ops, train_ops
from support.oracle import assert_matches, assert_same_bits, folder_of

REFUSED = {
    "peacock.default.truncated.jpeg": "truncated",
    "peacock.progressive.truncated.jpeg": "truncated",
    "monkey12.jpg": "12",
    "baseline_32x32x8_dnl.jpg": "DNL|height",
    "lossless_huffman_32x32x8_rgb_interleaved.jpg": "lossless",
}
DEEP_GREY = {"basn0g16.png", "basi0g16.png", "tbwn0g16.png"}


def by_name(data):
    """`explain` reads a header, which some of the files lack."""
    root = Path(data.description["root"])
    paths = [p for p in root.rglob("*") if p.suffix.lower() in (".jpg", ".jpeg", ".png")]
    assert len(paths) == len(data)
    return enumerate(sorted(paths, key=lambda path: (str(path.parent), path.name)))


def ordinary(data):
    return [index for index, path in by_name(data) if path.name not in {*REFUSED, *DEEP_GREY}]


def test_the_evaluation_pipeline_equals_torchvisions(shared):
    theirs = transforms.Compose(
        [
            transforms.Resize(256),
            transforms.CenterCrop(224),
            transforms.ToTensor(),
            transforms.Normalize(MEAN, STD),
        ]
    )
    data = folder_of(shared, eval_ops())
    indices = ordinary(data)
    assert len(indices) > 280
    for index in indices:
        path = data.explain(index)["source"]
        with Image.open(path) as image:
            assert_same_bits(data.sample(index)["image"], theirs(image.convert("RGB")), path)


def test_the_training_pipeline_equals_torchvisions(shared):
    data = folder_of(shared, train_ops())
    assert_matches(data, ordinary(data), seed=3, epoch=1)


def test_resizing_in_either_order_and_colour_changes_equal_torchvisions(shared):
    crop = ops.RandomResizedCrop(224, ratio=(1 / 3, 3), interpolation="bicubic")
    data = folder_of(shared, [crop, ops.ColorJitter(0.4, 0.4, 0.4, 0.1), ops.RandAugment()])
    assert_matches(data, ordinary(data))


def test_every_format_sample_decodes_as_in_pillow(shared):
    data = folder_of(shared / "formats", [])
    assert_matches(data, ordinary(data))


def test_unreadable_samples_are_refused_by_name_and_cause(shared):
    data = folder_of(shared / "formats")
    refused = [(index, path.name) for index, path in by_name(data) if path.name in REFUSED]
    assert len(refused) == len(REFUSED)
    for index, name in refused:
        with pytest.raises(loaderd.DataError, match=f"(?i){name}: .*({REFUSED[name]})"):
            data.sample(index)


def test_deep_grey_is_scaled_and_not_clipped(shared):
    data = folder_of(shared / "formats" / "png")
    deep = [(index, path) for index, path in by_name(data) if path.name in DEEP_GREY]
    assert len(deep) == len(DEEP_GREY)
    for index, path in deep:
        with Image.open(path) as image:
            assert (data.sample(index)["image"] == np.asarray(image) >> 8).all()


@pytest.mark.parametrize("folder", ["exif-orientation", "pillow"])
def test_cameras_orientations_are_applied_on_request(shared, folder):
    data = folder_of(shared / "formats" / "jpeg" / folder, exif=True)
    for index, path in by_name(data):
        with Image.open(path) as image:
            upright = ImageOps.exif_transpose(image).convert("RGB")
        assert_same_bits(data.sample(index)["image"], upright, path)
