import inspect

import pytest
from torchvision.transforms import v2

import loaderd
from loaderd import ops
from support.data import MEAN, STD

NORMALIZE = ops.Normalize(MEAN, STD)
ERASE = ops.RandomErasing()


@pytest.mark.parametrize("name", [n for n in ops.__all__ if hasattr(v2, n) and n != "Normalize"])
def test_names_order_and_defaults_are_torchvisions(name):
    def signature(kind, left_out):
        return [
            (
                p.name,
                list(p.default)
                if isinstance(p.default, tuple)
                else getattr(p.default, "value", p.default),
            )
            for p in inspect.signature(kind).parameters.values()
            if p.name not in left_out
        ]

    theirs = signature(getattr(v2, name), ["inplace", "labels_getter"])
    assert signature(getattr(ops, name), ["seed", "count"]) == theirs


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Pad", {"padding": [1, 2, 3]}, "padding must be one, two or four"),
        ("Pad", {"padding": 1, "fill": 256}, "fill must be a number from 0 to 255"),
        ("Resize", {"size": 0}, "size must be an integer from 1"),
        ("Resize", {"size": 8, "interpolation": "area"}, "one of nearest, bilinear, bicubic"),
        ("RandomShortestSize", {"min_size": []}, "at least one"),
        ("ColorJitter", {"hue": 0.6}, "hue must be a number from 0 to 0.5"),
        ("ColorJitter", {"contrast": (2, 1)}, "the smaller first"),
        ("RandAugment", {"magnitude": 31}, "magnitude must be an integer from 0 to 30"),
        ("RandomErasing", {"value": "noise"}, "value must be one of random"),
        ("RandomApply", {"transforms": []}, "at least one op"),
        ("RandomChoice", {"transforms": [ERASE], "p": [1, 1]}, "one weight for each of the 1"),
        ("RandomChoice", {"transforms": [ERASE], "p": [0]}, "not all zero"),
        ("RandomApply", {"transforms": [NORMALIZE]}, "cannot be inside another op"),
        ("MixUp", {"alpha": 0}, "alpha must be a number from"),
    ],
)
def test_a_bad_argument_fails_when_the_op_is_made(name, arguments, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        getattr(ops, name)(**arguments)


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ([NORMALIZE, ops.RandomApply([ops.Pad(1)])], "Pad works on 8-bit pixels"),
        ([NORMALIZE, ERASE, ops.RandomVerticalFlip()], "must come before the RandomErasing"),
        ([ops.RandomErasing(value="random"), NORMALIZE], "unless the op follows Normalize"),
        ([ops.RandomChoice([ops.CutMix()])], "belongs in the loader's batch_transform"),
        ([ops.CenterCrop(8), ops.Pad(-4)], "Pad would turn 8x8 pixels into 0x0"),
    ],
)
def test_an_op_in_the_wrong_place_fails_when_the_dataset_is_made(photos, transform, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        loaderd.ImageFolder(photos, transform)


def test_a_saved_state_follows_the_meaning_of_nested_ops(photos):
    def loader(*transform):
        return loaderd.Loader(loaderd.ImageFolder(photos, transform), num_workers=0)

    flip, pad = ops.RandomVerticalFlip(), ops.Pad(1)
    state = loader(ops.RandomApply([flip, pad])).state_dict()
    loader(ops.RandomApply([ops.RandomVerticalFlip(0.5), pad], p=0.5)).load_state_dict(state)
    for other in [loader(flip, ops.RandomApply([pad])), loader(ops.RandomApply([flip, pad], 0.4))]:
        with pytest.raises(loaderd.StateError):
            other.load_state_dict(state)
