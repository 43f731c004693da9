"""What people write out of habit either works or is refused. It is never ignored."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import loaderd
from loaderd import ops
from support.streams import small_crops


@pytest.mark.parametrize("num_workers", [0, 1])
def test_threads_that_share_an_iterator_get_one_epoch(photos, num_workers):
    data = small_crops(photos)
    with loaderd.Loader(data, num_workers=num_workers) as loader, ThreadPoolExecutor(4) as pool:
        for epoch in range(5):
            assert loader.epoch == epoch
            taken = sum(pool.map(list, [iter(loader)] * 4), [])
            assert sorted(batch["index"].item() for batch in taken) == list(range(len(data)))


@pytest.mark.parametrize("name", ["transform", "target_transform", "targets"])
def test_an_attribute_that_would_change_nothing_cannot_be_set(photos, name):
    with pytest.raises(loaderd.ArgumentError, match=f"setting `{name}`"):
        setattr(small_crops(photos), name, [])


def test_a_subclass_cannot_have_methods_that_loaders_would_skip(photos):
    class Named(loaderd.ImageFolder):
        def __init__(self, root):
            super().__init__(root)
            self.root = root

    assert len(Named(photos)) == len(small_crops(photos))
    for method in ["__getitem__", "__len__"]:
        with pytest.raises(loaderd.ArgumentError, match="would not call Mine's"):
            type("Mine", (Named,), {method: lambda *_: 1})


@pytest.mark.parametrize("name", ["nearest", "bilinear", "bicubic"])
def test_pillows_filters_stand_for_their_names(name):
    for constant in [Image.Resampling[name.upper()], getattr(Image, name.upper())]:
        assert ops.Resize(8, constant).description == ops.Resize(8, name).description


def test_an_array_of_paths_gives_a_description_for_json(photos):
    paths = np.array(sorted(photos.glob("*/*")))
    description = loaderd.ImageList(paths, np.arange(len(paths))).description
    assert json.loads(json.dumps(description))["paths"] == list(map(str, paths))


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        (lambda root: loaderd.Loader(root), "is not a dataset; open it first"),
        (lambda root: loaderd.mix([str(root)], [1]), "is not a dataset; open it first"),
        (lambda root: loaderd.mix(small_crops(root), [1]), "must be a list, not one ImageFolder"),
        (lambda root: loaderd.mix({"a": small_crops(root)}, [1]), "must be a list, not one dict"),
        (lambda root: loaderd.ImageFolder(root, [ops.RandAugment]), r"write RandAugment\(...\)"),
        (lambda root: loaderd.Loader(small_crops(root), pad="yes"), 'true, false or "equal"'),
    ],
)
def test_a_slip_is_named(photos, slip, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        slip(photos)
