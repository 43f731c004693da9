"""`loaderd.Pipeline` gives what a native dataset gives, whatever form the image has."""

import concurrent.futures
import io
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image

import loaderd
from loaderd import ops
from support.data import eval_ops, make_photo, train_ops
from support.oracle import assert_same_bits, replay

FORMS = {
    "path": lambda path: path,
    "text": str,
    "bytes": lambda path: path.read_bytes(),
    "file": lambda path: io.BytesIO(path.read_bytes()),
    "opened": lambda path: Image.open(io.BytesIO(path.read_bytes())),
    "loaded": lambda path: Image.open(path).convert("RGB"),
    "RGBA": lambda path: Image.open(path).convert("RGBA"),
    "array": lambda path: np.asarray(Image.open(path)),
    "strided": lambda path: np.asarray(Image.open(path))[:, ::-1].copy()[:, ::-1],
}


@pytest.fixture(scope="module")
def path(photos):
    return photos / "class0" / "0000.jpg"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "transform",
    [None, train_ops(33), eval_ops(21, dtype="bfloat16", channels_last=True), ops.RandAugment()],
)
def test_every_form_gives_the_datasets_sample(photos, path, form, transform):
    expected = loaderd.ImageFolder(photos, transform).sample(0, seed=5)["image"]
    found = loaderd.Pipeline(transform)(FORMS[form](path), seed=5)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes() and found.flags.writeable


def test_it_gives_torchvisions_pixels_for_its_draws(imagenet):
    pipeline = loaderd.Pipeline([ops.ColorJitter(0.4, 0.4), *train_ops(64)])
    for seed, path in enumerate(sorted(imagenet.glob("*/*"))[::9]):
        image = Image.open(path).convert("RGB")
        expected = replay(pipeline.description["transform"], pipeline.explain(path, seed), image)
        assert_same_bits(pipeline(path, seed), expected)


@pytest.mark.parametrize("channels", [None, 1, 2, 3, 4])
def test_arrays_of_any_channels_become_rgb(channels):
    array = np.random.default_rng(0).integers(0, 256, (7, 130, channels or 1), np.uint8)
    array = array[..., 0] if channels is None else array
    expected = Image.fromarray(array.squeeze()).convert("RGB")
    assert np.array_equal(loaderd.Pipeline(channels_last=True)(array), expected)


def test_exif_turns_a_file_and_an_image_alike(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    make_photo(0, 20, 30).save(path := tmp_path / "turned.jpg", exif=exif)
    upright = loaderd.Pipeline(exif=True)
    assert upright(path).shape == (3, 30, 20) and loaderd.Pipeline()(path).shape == (3, 20, 30)
    assert np.array_equal(upright(Image.open(path)), upright(path))


def test_draws_follow_torchs_generator(path):
    pipeline = loaderd.Pipeline(train_ops(16))
    torch.manual_seed(1)
    first, second = pipeline(path), pipeline(path)
    torch.manual_seed(1)
    loaderd.Pipeline(eval_ops(16))(path)
    assert np.array_equal(pickle.loads(pickle.dumps(pipeline))(path), first)
    assert not np.array_equal(first, second)


def test_with_no_torch_they_follow_random(path):
    program = """
import random, sys, loaderd
pipeline = loaderd.Pipeline(loaderd.ops.RandomCrop(8))
draw = lambda seed: random.seed(seed) or pipeline(sys.argv[1]).tobytes()
assert draw(1) == draw(1) != draw(2)
assert "torch" not in sys.modules and "PIL" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program, path], check=True)


def test_threads_share_one(path):
    pipeline = loaderd.Pipeline(train_ops(40))
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda seed: pipeline(path, seed), range(200)))
    assert all(np.array_equal(each, pipeline(path, seed)) for seed, each in enumerate(found))


@pytest.mark.parametrize(
    "image, error, message",
    [
        (b"not an image", loaderd.DataError, "format"),
        (b"", loaderd.DataError, "empty"),
        (__file__, loaderd.DataError, "test_pipeline.py: "),
        ("absent.jpg", FileNotFoundError, "absent.jpg"),
        (io.StringIO("x"), loaderd.ArgumentError, "'rb'"),
        (np.zeros((4, 4, 3), "f4"), loaderd.ArgumentError, r"float32 \(4, 4, 3\)"),
        (np.zeros((3, 9, 9), "u1"), loaderd.ArgumentError, r"\(height, width, channels\)"),
        (np.zeros((0, 9, 3), "u1"), loaderd.ArgumentError, "0 bytes"),
        (None, loaderd.ArgumentError, "NoneType"),
    ],
)
def test_what_is_no_image_is_named(image, error, message):
    with pytest.raises(error, match=message):
        loaderd.Pipeline()(image)


def test_ops_that_cannot_work_are_refused():
    for transform, message in [(ops.MixUp(), "whole batch"), (ops.Voxelize(1), "point clouds")]:
        with pytest.raises(loaderd.ArgumentError, match=message):
            loaderd.Pipeline(transform)
    with pytest.raises(loaderd.ArgumentError, match="Normalize decides"):
        loaderd.Pipeline(train_ops(), channels_last=True)
