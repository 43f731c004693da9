"""The drawn parameters follow torchvision's distributions. Every seed is fixed."""

from collections import Counter

import pytest
import torch
from PIL import Image
from scipy import stats

from loaderd import ops
from support.oracle import JITTERS, folder_of, to_torchvision

COUNT = 3000
LEAST_P_VALUE = 0.001


def draws(tmp_path, transform, size=(90, 60), count=COUNT):
    Image.new("L", size).save(tmp_path / "a.png")
    data = folder_of(tmp_path, transform)
    return [data.explain(0, epoch=epoch)["ops"] for epoch in range(count)]


def both(tmp_path, op, size=(90, 60)):
    torch.manual_seed(0)
    theirs, image = to_torchvision(op.description), Image.new("RGB", size)
    ours = [drawn for (drawn,) in draws(tmp_path, [op], size)]
    return ours, [theirs.make_params([image]) for _ in range(COUNT)]


def assert_alike(ours, theirs, names):
    for our_name, their_name in names.items():
        values = [d[our_name] for d in ours], [d[their_name] for d in theirs]
        assert stats.ks_2samp(*values, method="asymp").pvalue > LEAST_P_VALUE, our_name
        assert len(set(values[1])) > 3 or set(values[0]) == set(values[1])


def assert_shares(values, weights):
    counts = Counter(values)
    assert len(counts) == len(weights)
    expected = [len(values) * weight / sum(weights) for weight in weights]
    assert stats.chisquare([counts[key] for key in sorted(counts)], expected).pvalue > LEAST_P_VALUE


BOX = {name: name for name in ["top", "left", "height", "width"]}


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
