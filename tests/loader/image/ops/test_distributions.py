"""The drawn parameters follow torchvision's distributions. Every seed is fixed."""

import pytest
import torch
from PIL import Image

from loaderd import ops
from support.draws import BOX, COUNT, assert_alike, assert_same_shares, assert_shares, both, draws
from support.oracle import JITTERS, to_torchvision


@pytest.mark.parametrize("size", [(500, 375), (400, 30), (8, 900)])
def test_random_resized_crop(tmp_path, size):
    assert_alike(*both(tmp_path, ops.RandomResizedCrop(8), size), BOX)


def test_random_crop(tmp_path):
    ours, theirs = both(tmp_path, ops.RandomCrop((70, 50), padding=2, pad_if_needed=True))
    assert_alike(ours, theirs, BOX)
    assert ours[0]["padding"] == theirs[0]["padding"]
    assert {d["top"] for d in ours} == {d["top"] for d in theirs}


def test_random_erasing(tmp_path):
    ours, theirs = both(tmp_path, ops.RandomErasing(1, ratio=(0.5, 9)))
    theirs = [d for d in theirs if d["v"] is not None]
    assert_alike([d for d in ours if d["applied"]], theirs, dict(zip(BOX, "ijhw", strict=True)))


def test_random_shortest_size(tmp_path):
    ours, theirs = both(tmp_path, ops.RandomShortestSize(list(range(20, 80)), 100), (93, 61))
    assert {(d["height"], d["width"]) for d in ours} == {d["size"] for d in theirs}
    assert_alike(ours, [{"height": d["size"][0]} for d in theirs], {"height": "height"})


def test_color_jitter(tmp_path):
    ours, theirs = both(tmp_path, ops.ColorJitter(1.5, (0.2, 0.3), 0.4, 0.1))
    assert_alike(ours, theirs, {name: f"{name}_factor" for name in JITTERS})
    assert_shares([tuple(d["order"]) for d in ours], [1] * 24)


def test_chances_and_choices(tmp_path):
    pad = ops.Pad(1)
    chances = {
        ops.RandomHorizontalFlip(): 0.5,
        ops.RandomVerticalFlip(0.2): 0.2,
        ops.RandomGrayscale(): 0.1,
        ops.RandomErasing(): 0.5,
        ops.RandomApply([pad], 0.7): 0.7,
    }
    drawn = draws(tmp_path, [*chances, ops.RandomChoice([pad] * 4, p=[1, 0, 2, 5])])
    for number, chance in enumerate(chances.values()):
        assert_shares([d[number]["applied"] for d in drawn], [1 - chance, chance])
    assert_shares([d[-1]["choice"] for d in drawn], [1, 2, 5])
    assert_shares([(d[0]["applied"], d[3]["applied"]) for d in drawn], [1] * 4)


def test_augmentations_choose_changes_signs_and_magnitudes_evenly(tmp_path):
    drawn = draws(tmp_path, [ops.RandAugment(), ops.TrivialAugmentWide()], count=6000)
    assert_shares([tuple(change["op"] for change in d[0]["ops"]) for d in drawn], [1] * 14**2)
    changes = [d[1]["ops"][0] for d in drawn]
    assert_shares([change["op"] for change in changes], [1] * 14)
    degrees = [change["magnitude"] for change in changes if change["op"] == "Rotate"]
    assert_shares(degrees, [1] * 30 + [2] + [1] * 30)


def test_other_ops_and_nesting_leave_an_ops_draws_alone(tmp_path):
    jitter = ops.ColorJitter(0.5)
    alone = [d[0] for d in draws(tmp_path, [jitter], count=5)]
    nested = [ops.RandomHorizontalFlip(), ops.RandomApply([jitter], 1), jitter]
    drawn = draws(tmp_path, nested, count=5)
    assert [d[1]["ops"][0] for d in drawn] == alone
    assert all(d[2] != first for d, first in zip(drawn, alone, strict=True))


def columns(rows, name):
    """Each item of a list under a name of its own."""
    return [dict(enumerate(row[name])) for row in rows]


def test_rotation_affine_and_blur(tmp_path):
    assert_alike(*both(tmp_path, ops.RandomRotation([-10, 50])), {"angle": "angle"})
    ours, theirs = both(tmp_path, ops.RandomAffine(30, [0.2, 0.05], [0.5, 2], [-5, 5, 0, 20]))
    assert_alike(ours, theirs, {"angle": "angle", "scale": "scale"})
    for name in ("translate", "shear"):
        assert_alike(columns(ours, name), columns(theirs, name), {0: 0, 1: 1})
    ours, theirs = both(tmp_path, ops.GaussianBlur(3))
    assert_alike(ours, columns(theirs, "sigma"), {"sigma": 0})


def test_perspective(tmp_path):
    ours, theirs = both(tmp_path, ops.RandomPerspective(0.6, p=1))
    names = {number: number for number in range(8)}
    assert_alike(columns(ours, "coefficients"), columns(theirs, "coefficients"), names)


def test_random_sizes_and_zooming_out(tmp_path):
    ours, theirs = both(tmp_path, ops.ScaleJitter([200, 40], [0.3, 2]))
    assert_alike(ours, columns(theirs, "size"), {"height": 0, "width": 1})
    ours, theirs = both(tmp_path, ops.RandomResize(10, 13))
    assert_alike(ours, columns(theirs, "size"), {"height": 0})
    ours, theirs = both(tmp_path, ops.RandomZoomOut(p=1))
    assert_alike(columns(ours, "padding"), columns(theirs, "padding"), {n: n for n in range(4)})


def test_photometric_distortion(tmp_path):
    ours, theirs = both(tmp_path, ops.RandomPhotometricDistort(p=0.4))
    ours = [{name: drawn.get(name, -1) for name in JITTERS} for drawn in ours]
    theirs = [{name: drawn[f"{name}_factor"] or -1 for name in JITTERS} for drawn in theirs]
    assert_alike(ours, theirs, {name: name for name in JITTERS})
    orders = draws(tmp_path, [ops.RandomChannelPermutation()])
    assert_shares([tuple(drawn["permutation"]) for (drawn,) in orders], [1] * 6)


@pytest.mark.parametrize(
    "op",
    [*(ops.AutoAugment(name) for name in ("imagenet", "cifar10", "svhn")), ops.AugMix(7)],
    ids=repr,
)
def test_automatic_augmentations_choose_torchvisions_changes(tmp_path, op):
    torch.manual_seed(0)
    transform, theirs = to_torchvision(op.description), []
    transform._apply_image_or_video_transform = lambda image, name, magnitude, **_: (
        theirs.append((name, magnitude)) or image
    )
    for _ in range(COUNT):
        transform(Image.new("RGB", (90, 60)))
    chains = [chain for (drawn,) in draws(tmp_path, [op]) for chain in drawn.get("chains", [drawn])]
    ours = [(change["op"], change["magnitude"]) for chain in chains for change in chain["ops"]]
    assert_same_shares(ours, theirs)
