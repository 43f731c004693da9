"""The commands take a Python dataset as `module:function`."""

import os
import sys

import numpy as np
import pytest
from PIL import Image

from loaderd.torch import DataLoader
from support import command

MODULE = """
import time
import torch
from PIL import Image
from torchvision import datasets, transforms as T
import loaderd

print("noise")
STEPS = [T.RandomResizedCrop(224), T.ToTensor(), T.Normalize([0.5] * 3, [0.2] * 3)]

def photos(steps=STEPS):
    return datasets.ImageFolder({root!r}, T.Compose(steps))

def flipped():
    return photos([T.RandomVerticalFlip(), *STEPS])

def native():
    return torch.utils.data.Subset(loaderd.ImageFolder({root!r}), [3, 1])

class Odd:
    def __len__(self):
        return 8

    def __getitem__(self, index):
        return 1 / (index % 5 - 1), time.time_ns()

def clock():
    return torch.utils.data.DataLoader(torch.utils.data.Subset(Odd(), [0, 2, 3, 4]), 2)
"""


@pytest.fixture(scope="module")
def place(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "mine.py").write_text(MODULE.format(root=str(photos)))
    return {"cwd": folder, "env": os.environ | {"LOADERD_PYTHON": sys.executable}}


def module_at(place):
    namespace = {}
    exec((place["cwd"] / "mine.py").read_text(), namespace)
    return namespace


def test_bench_has_the_loaders_digest(place):
    result = command.answer("bench", "mine:photos", "--seconds", 0, "--batch-size", 8, **place)
    with DataLoader(module_at(place)["photos"](), 5, True, seed=0, digest=True) as loader:
        assert len(list(loader)) == 8
    assert int(result["digest"], 16) == loader.digest
    assert result["timed_samples"] == 37 - 8 and result["pillow_images"] >= 37


def test_check_lists_each_failure(place):
    lines = command.run("check", "mine.py:Odd", status=1, **place).stdout.splitlines()
    assert lines == [
        "sample 1: ZeroDivisionError: division by zero",
        "sample 6: ZeroDivisionError: division by zero",
        "2 of 8 samples cannot be read.",
    ]


def test_verify_names_the_field_that_differs(place):
    result = command.answer("verify", "mine:clock", "--epochs", 1, status=1, **place)
    assert not result["same"] and result["first"]["field"] == "[1]"


def test_diff_finds_the_first_sample(place):
    result = command.answer("diff", "mine:photos", "mine:flipped", status=1, **place)
    assert result["compared"] == 37 and result["first"]["position"] == 0


def test_preview_undoes_normalize_and_names_the_classes(place):
    samples = command.answer("preview", "mine:photos", "--samples", 3, **place)["samples"]
    module = module_at(place)
    plain = module["photos"](module["STEPS"][:1])
    batch = next(iter(DataLoader(plain, 3, True, seed=0, collate_fn=list)))
    assert [sample["label"] for sample in samples] == [f"class{label}" for _, label in batch]
    sheet = np.asarray(Image.open(place["cwd"] / "preview.png"))
    assert np.array_equal(sheet[6:230, 6:230], batch[0][0])


def test_a_native_dataset_goes_back_to_the_program(place):
    assert command.answer("check", "mine:native", **place) == {"checked": 2, "unreadable": []}


def test_a_wrong_name_is_reported(place):
    assert "no attribute 'absent'" in command.complaint("check", "mine:absent", **place)
