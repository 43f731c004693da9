"""Runs a program under every instruction set that this processor has."""

import os
import subprocess
import sys
from unittest import mock

import pytest

import loaderd

START = """
import hashlib, sys
import loaderd
from loaderd import ops
"""
END = """
digest = hashlib.sha256()
for image in images:
    digest.update(image.tobytes())
print(loaderd.Loader(data, num_workers=0).stats()["simd"], digest.hexdigest())
"""


def assert_same_on_every_target(program, folder):
    """`program` finds `folder` in `sys.argv[1]`, and leaves a dataset `data` and its `images`."""
    with (
        mock.patch.dict(os.environ, LOADERD_SIMD="none"),
        pytest.raises(loaderd.ArgumentError, match="the targets available here are ") as error,
    ):
        loaderd.ImageFolder(folder, classes=["."])
    targets = str(error.value).split("here are ")[1].split(", ")
    digests = {}
    for target in targets:
        output = subprocess.check_output(
            [sys.executable, "-c", START + program + END, folder],
            env=os.environ | {"LOADERD_SIMD": target},
            text=True,
        )
        used, digests[target] = output.split()
        assert used == target
    assert len(targets) > 1
    assert len(set(digests.values())) == 1, digests
