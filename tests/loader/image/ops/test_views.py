"""Several views of one image."""

import numpy as np
import pytest
import torch
from PIL import Image

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader, Pipeline
from support import command
from support.data import MEAN, STD
from support.oracle import assert_same_bits, replay

LARGE = [ops.RandomResizedCrop(32, [0.4, 1]), ops.ColorJitter(0.4, 0.4), ops.PillowBlur()]
SMALL = [ops.RandomResizedCrop(12, [0.05, 0.4], seed=3), ops.RandomSolarize(128)]
VIEWS = [LARGE, LARGE, SMALL, SMALL]
STEPS = [
    ops.RandomVerticalFlip(),
    ops.Views(VIEWS),
    ops.RandomHorizontalFlip(),
    ops.Normalize(MEAN, STD),
]


@pytest.fixture(scope="module")
def data(photos):
    return loaderd.ImageFolder(photos, STEPS)


def test_each_view_is_torchvisions_for_its_draws(data):
    first, views, *last = data.description["transform"]
    for index in range(len(data)):
        drawn, sample = data.explain(index), data.sample(index)
        shared = replay(first, drawn["ops"][:1], Image.open(drawn["source"]).convert("RGB"))
        for view, steps in enumerate(views["views"]):
            own, *after = (each for each in drawn["ops"] if each.get("view") == view)
            expected = replay(last, after, replay(steps, own["ops"], shared))
            assert_same_bits(sample["image"][view], expected)
            assert_same_bits(data.trace(index, 4)["image"][view], expected)


def test_the_first_view_draws_as_it_would_alone_and_the_others_anew(data, photos):
    alone = loaderd.ImageFolder(photos, [STEPS[0], *LARGE, *STEPS[2:]])
    views = data.sample(3)["image"]
    assert np.array_equal(views[0], alone.sample(3)["image"])
    assert len({view.tobytes() for view in views}) == 4


def test_each_view_may_have_its_own_type(photos):
    views = ops.Views([[], [ops.Grayscale(), ops.Normalize(0, 1)]])
    plain, grey = loaderd.ImageFolder(photos, views).sample(0)["image"]
    assert (plain.dtype, len(plain), grey.dtype, len(grey)) == (np.uint8, 3, np.float32, 1)


def test_every_interface_gives_lists(data, tmp_path):
    batch = next(iter(loaderd.Loader(data, 5, seed=0, num_workers=2)))
    views, labels = next(iter(DataLoader(data, 5, seed=0)))
    assert [view.shape[2] for view in views] == [32, 32, 12, 12] and len(labels) == 5
    for view in range(4):
        assert np.array_equal(batch["image"][view][4], data.sample(4)["image"][view])
        assert np.array_equal(batch["image"][view], views[view])
    made = Pipeline(STEPS)(data.explain(0)["source"], seed=0)
    assert all(map(torch.equal, made, (view[0] for view in views))) and len(made) == 4
    command.run("preview", data.description, "--samples", 1, "--output", tmp_path / "views.png")
    assert Image.open(tmp_path / "views.png").width == 4 * 230 + 6


def test_workers_ranks_kills_and_resume_change_nothing(data):
    assert loaderd.verify(data)


def test_what_cannot_work_is_refused(data, photos):
    for steps, message in [
        ([ops.Views([[]]), ops.Views([[]])], "Views only once"),
        ([{"op": "RandomApply", "transforms": [ops.Views([[]]).description]}], "inside another op"),
        ([ops.Views([[], [STEPS[3]]]), ops.Resize(3)], "cannot follow Normalize"),
    ]:
        with pytest.raises(loaderd.ArgumentError, match=message):
            loaderd.ImageFolder(photos, steps)
    with pytest.raises(loaderd.ArgumentError, match="more than one field of the kind 'image'"):
        loaderd.Loader(data, 2, batch_transform=ops.MixUp())
