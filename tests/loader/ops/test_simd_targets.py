"""Every instruction set gives the bytes of the best one, which the other tests compare."""

import os
import subprocess
import sys

import pytest

import loaderd

PROGRAM = """
import hashlib, sys
import loaderd
from loaderd import ops

digest = hashlib.sha256()
dtypes = {"nearest": "float32", "bilinear": "float16", "bicubic": "bfloat16"}
for interpolation, dtype in dtypes.items():
    for channels_last in [False, True]:
        data = loaderd.ImageFolder(sys.argv[1], [
            ops.RandomResizedCrop((45, 83), interpolation=interpolation),
            ops.RandomHorizontalFlip(),
            ops.RandomApply([ops.ColorJitter(0.9, 0.9, 0.9, 0.5)]),
            ops.RandAugment(magnitude=12, interpolation=interpolation, fill=(1, 2, 3)),
            ops.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], dtype, channels_last),
            ops.RandomErasing(value="random"),
        ])
        loader = loaderd.Loader(data, 8, num_workers=0, batch_transform=ops.MixUp())
        for batch in loader:
            digest.update(batch["image"].tobytes())
print(loader.stats()["simd"], digest.hexdigest())
"""


def test_every_target_gives_the_same_bytes(photos, monkeypatch):
    monkeypatch.setenv("LOADERD_SIMD", "none")
    with pytest.raises(loaderd.ArgumentError, match="the targets available here are ") as error:
        loaderd.ImageFolder(photos)
    targets = str(error.value).split("here are ")[1].split(", ")
    digests = {}
    for target in targets:
        environment = os.environ | {"LOADERD_SIMD": target}
        output = subprocess.check_output(
            [sys.executable, "-c", PROGRAM, photos], env=environment, text=True
        )
        used, digests[target] = output.split()
        assert used == target
    assert len(targets) > 1
    assert len(set(digests.values())) == 1, digests
