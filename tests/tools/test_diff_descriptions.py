import shutil

import numpy as np
import pytest

import loaderd
from loaderd import ops
from support.command import answer, run

CROP = ops.RandomResizedCrop(32)
NORMALIZE = ops.Normalize(0.5, 0.25)


def diff(a, b, *flags, status=1):
    return answer("diff", a.description, b.description, "--workers", 0, *flags, status=status)


def test_a_moved_copy_with_defaults_spelled_out_is_the_same(photos, tmp_path):
    a = loaderd.ImageFolder(photos, [CROP, ops.RandomHorizontalFlip()])
    b = loaderd.ImageFolder(
        shutil.copytree(photos, tmp_path / "b"), [CROP, ops.RandomHorizontalFlip(0.5)]
    )
    result = diff(a, b, "--epochs", 3, status=0)
    assert (result["same"], result["compared"], result["first"]) == (True, 111, None)


def test_the_first_sample_op_and_amount_are_found(photos):
    a, b = (
        loaderd.ImageFolder(photos, [CROP, ops.RandomHorizontalFlip(p), NORMALIZE])
        for p in (0.5, 0.4)
    )
    index = next(n for n in range(37) if a.explain(n) != b.explain(n))
    distance = np.abs(a.sample(index)["image"].astype(float) - b.sample(index)["image"])
    result = diff(a, b, "--no-shuffle", "--batch-size", 2)
    first = result["first"]
    assert (first["a"]["index"], first["step"]) == (index, index // 2)
    assert first["a"]["file"] == a.explain(index)["source"]
    assert first["op"]["name"] == "RandomHorizontalFlip"
    assert [first["op"][side]["drew"]["applied"] for side in "ab"] == [True, False]
    (image,) = first["delivered"]
    assert (image["differing"], image["largest"]) == (np.count_nonzero(distance), distance.max())
    assert image["mean"] == pytest.approx(distance.mean())
    text = run("diff", a.description, b.description, status=1).stdout
    assert "transform[1].p is 0.5 in A and 0.4 in B" in text
    assert "The samples part at RandomHorizontalFlip, which drew other parameters." in text


@pytest.mark.parametrize(
    ("transform", "cause"),
    [
        ([CROP, ops.RandomGrayscale(0.3), NORMALIZE], "at RandomGrayscale, which only B has"),
        ([NORMALIZE], "at RandomResizedCrop, which only A has"),
        ([CROP, ops.Normalize(0.5, 0.2)], "at Normalize, which has other arguments"),
        ([CROP, ops.Normalize(0.5, 0.25, dtype="bfloat16")], "at Normalize"),
        ([ops.CenterCrop(32), NORMALIZE], "where A has RandomResizedCrop and B has CenterCrop"),
    ],
)
def test_the_op_is_found_however_the_pipelines_differ(photos, transform, cause):
    a = loaderd.ImageFolder(photos, [CROP, NORMALIZE])
    assert cause in diff(a, loaderd.ImageFolder(photos, transform))["first"]["cause"]


def test_other_pixels_and_other_labels_are_found_before_any_op(photos, tmp_path):
    a = loaderd.ImageFolder(photos, [CROP])
    root = shutil.copytree(photos, tmp_path / "b")
    shutil.copy(root / "class0" / "0000.jpg", root / "class2" / "0035.jpg")
    first = diff(a, loaderd.ImageFolder(root, [CROP]))["first"]
    assert first["b"]["file"].endswith("0035.jpg")
    assert "before any op" in first["cause"]
    (root / "class").mkdir()
    first = diff(a, loaderd.ImageFolder(root, [CROP]), "--no-shuffle")["first"]
    assert first["delivered"] == [{"field": "label", "a": 0, "b": 1}]


def test_one_more_file_at_the_end_is_a_difference(photos, tmp_path):
    root = shutil.copytree(photos, tmp_path / "b")
    shutil.copy(root / "class0" / "0000.jpg", root / "class2" / "last.jpg")
    a, b = (loaderd.ImageFolder(each, [CROP]) for each in (photos, root))
    assert {"name": "length", "a": 37, "b": 38} in diff(a, b, "--no-shuffle")["settings"]
    assert "their datasets differ" in diff(a, b)["first"]["cause"]


def test_a_descriptions_loader_options_count(photos):
    plain = loaderd.ImageFolder(photos, [CROP]).description
    seeded = answer("diff", plain, {**plain, "loader": {"seed": 1}}, status=1)
    assert "their seeds differ" in seeded["first"]["cause"]
    mixed = {**plain, "loader": {"batch_transform": [{"op": "CutMix", "num_classes": 3}]}}
    assert "because the batch_transform does" in run("diff", plain, mixed, status=1).stdout
