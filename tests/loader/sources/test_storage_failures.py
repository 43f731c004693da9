"""A failure of the storage is retried, then raised. It never changes a sample."""

import errno
import gzip
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import loaderd
from support.containers import ENCODERS, digest, write
from support.data import ROOT, write_photos

PROGRAM = """if True:
    import json, sys, loaderd
    try:
        data = loaderd.Dataset.from_description(json.loads(sys.argv[1]))
        with loaderd.Loader(data, num_workers=0, on_error="replace", digest=True) as loader:
            list(loader)
            print(loader.digest)
    except OSError as error:
        print(type(error).__name__, error)
"""


@pytest.fixture(scope="session")
def flaky_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("flaky") / "flaky.so"
    source = ROOT / "tests/support/flaky_storage.c"
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", library], check=True)
    return library


@pytest.fixture
def run_flaky(flaky_library):
    def run(description, call, path, times=1, skip=0, code=errno.EIO):
        settings = {"CALL": call, "PATH": path, "TIMES": times, "SKIP": skip, "ERRNO": code}
        env = {**os.environ, **{f"FLAKY_{name}": str(value) for name, value in settings.items()}}
        env["LD_PRELOAD"] = str(flaky_library)
        command = [sys.executable, "-c", PROGRAM, loaderd._description.to_json(description)]
        result = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
        assert "injected" in result.stderr
        return result.stdout.strip()

    return run


@pytest.fixture
def descriptions(samples, tmp_path):
    photos = write_photos(tmp_path / "photos", 4)
    (photos / "linked").symlink_to(write_photos(tmp_path / "more", 1))
    write(tmp_path / "list", b"bare,1\nphotos/class1/0001.jpg,2\n")
    write(tmp_path / "bare", samples[0][0])
    for kind, encode in ENCODERS.items():
        for number in range(2):
            write(tmp_path / kind / f"{number}.shard", encode(samples[number : number + 3]))
    write(tmp_path / "packed.shard", gzip.compress(ENCODERS["WebDataset"](samples[:3])))
    (tmp_path / "masks").mkdir()
    Image.new("L", (100, 90), 3).save(tmp_path / "masks/0000.png")
    for number in range(2):
        np.save(tmp_path / f"masks/{number}.npy", np.full((2, 3), number, "f4"))
    return {
        "ImageFolder": {"dataset": "ImageFolder", "root": photos},
        "FileList": {"dataset": "FileList", "path": tmp_path / "list"},
        **{kind: {"dataset": kind, "paths": tmp_path / kind / "*.shard"} for kind in ENCODERS},
        "gzip": {"dataset": "WebDataset", "paths": tmp_path / "packed.shard"},
        "PointClouds": {"dataset": "PointClouds", "root": tmp_path / "masks"},
        "Segmentation": {
            "dataset": "Segmentation",
            "images": tmp_path / "more/class0",
            "masks": tmp_path / "masks",
        },
    }


def healthy_digest(description):
    return str(digest(loaderd.Dataset.from_description(description), 1))


@pytest.mark.parametrize(
    ("kind", "call", "path", "options"),
    [
        ("ImageFolder", "read", "0001.jpg", {"times": 3}),
        ("ImageFolder", "read", "0001.jpg", {"code": errno.ESTALE}),
        ("ImageFolder", "list", "photos/class0", {"skip": 3}),
        ("ImageFolder", "stat", "photos/linked", {"code": errno.ETIMEDOUT}),
        ("FileList", "stat", "/bare", {}),
        ("FileList", "read", "/list", {}),
        ("Segmentation", "read", "0000.png", {}),
        ("PointClouds", "read", "1.npy", {}),
        ("gzip", "read", "packed.shard", {"skip": 1}),
        ("TFRecord", "list", "/TFRecord", {"skip": 3}),
        *((kind, "read", "1.shard", {"skip": 2, "code": errno.ESTALE}) for kind in ENCODERS),
    ],
)
def test_a_passing_failure_changes_nothing(kind, call, path, options, descriptions, run_flaky):
    assert run_flaky(descriptions[kind], call, path, **options) == healthy_digest(
        descriptions[kind]
    )


@pytest.mark.parametrize(
    ("kind", "call", "path", "skip"),
    [
        ("ImageFolder", "read", "0001.jpg", 0),
        ("ImageFolder", "stat", "photos/linked", 0),
        ("WebDataset", "read", "1.shard", 2),
    ],
)
def test_a_lasting_failure_is_raised_and_not_kept(kind, call, path, skip, descriptions, run_flaky):
    said = run_flaky(descriptions[kind], call, path, times=1000, skip=skip)
    assert said.startswith("StorageError") and path in said and "Input/output error" in said
    assert -1 not in loaderd.Dataset.from_description(descriptions[kind]).targets


def test_a_state_saved_after_a_failure_comes_back_to_that_batch(tmp_path):
    data = loaderd.ImageFolder(write_photos(tmp_path, 3), loaderd.ops.Resize((8, 8)))
    last = sorted(tmp_path.glob("*/*"))[-1]
    content = last.read_bytes()
    last.unlink()
    with loaderd.Loader(data, num_workers=0) as loader:
        with pytest.raises(loaderd.DataError):
            list(loader)
        state = loader.state_dict()
    last.write_bytes(content)
    with loaderd.Loader(data, num_workers=0) as loader:
        loader.load_state_dict(state)
        assert [batch["index"].tolist() for batch in loader] == [[2]]
