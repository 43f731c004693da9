"""Data that changes under a run, is missing or was only partly written."""

import dataclasses
import gzip
import io
import os
import pickle
import subprocess
import tarfile

import numpy as np
import pytest
from PIL import Image

import loaderd
from support.containers import ENCODERS, batches, tar_bytes, tar_members, write

each_kind = pytest.mark.parametrize("kind", ENCODERS)


def shade(value, side=8):
    file = io.BytesIO()
    Image.new("L", (side, side), value).save(file, "BMP")
    return file.getvalue()


def numbered(values):
    return [(shade(value), value) for value in values]


def pairs(data, **options):
    return [
        (int(batch["image"].flat[0]), int(batch["label"][0]))
        for batch in batches(data, 1, **options)
    ]


@each_kind
@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize(
    "new",
    [numbered([2, 1, 3]), [(shade(9), label) for label in (1, 2, 3)]],
    ids=["order", "pixels"],
)
def test_a_shard_rewritten_at_its_size_is_never_replaced(kind, workers, new, tmp_path):
    path = write(tmp_path / "shard", ENCODERS[kind](numbered([1, 2, 3])))
    data, size = getattr(loaderd, kind)(path), path.stat().st_size
    assert write(path, ENCODERS[kind](new)).stat().st_size == size
    with pytest.raises(loaderd.StorageError, match="has changed since the dataset was opened"):
        pairs(data, num_workers=workers, on_error="replace")


@each_kind
def test_a_shard_that_only_looks_changed_goes_on(kind, tmp_path):
    content = ENCODERS[kind](numbered([1, 2]))
    path = write(tmp_path / "shard", content)
    data = getattr(loaderd, kind)(path)
    for change in (
        path.touch,
        lambda: path.chmod(0o600),
        lambda: write(path, content),
        lambda: write(tmp_path / "new", content).replace(path),
    ):
        change()
        assert pairs(data) == pairs(data, num_workers=1) == [(1, 1), (2, 2)]


def test_a_shard_that_vanishes_is_not_replaced_and_may_come_back(tmp_path):
    paths = [write(tmp_path / str(n), ENCODERS["RecordIO"](numbered([n]))) for n in (1, 2)]
    data = loaderd.RecordIO(paths)
    away = paths[1].rename(tmp_path / "away")
    with pytest.raises(loaderd.StorageError, match="put .*2 back"):
        pairs(data, on_error="replace")
    away.rename(paths[1])
    assert pairs(data) == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    ("names", "pattern", "missing"),
    [
        ("t-0-of-4 t-1-of-4 t-3-of-4", "t-*", "t-2-of-4"),
        ("t-00-of-03.rec t-01-of-03.rec", "*.rec", "t-02-of-03.rec"),
        ("t-1-of-3 t-2-of-3", "t-?-of-3", "t-0-of-3 or .*t-3-of-3"),
        ("a/t-0-of-2 a/t-1-of-2 b/t-0-of-2", "*/t-*", "b/t-1-of-2"),
        ("t-1-of-3 t-2-of-3 t-3-of-3", "t-*", None),
        ("t-0-of-4 t-1-of-4", "t-[01]-of-4", None),
        ("t-0-of-4 t-1-of-4", "t-{0..1}-of-4", None),
        ("a/t-0-of-2 b/t-1-of-2", "*/t-*", None),
        ("t-0-of-2-ab t-1-of-2-cd v-0-of-1", "*", None),
    ],
)
def test_a_gap_in_a_series_is_refused_if_the_pattern_asks_for_it(names, pattern, missing, tmp_path):
    paths = [write(tmp_path / name, ENCODERS["RecordIO"](numbered([1]))) for name in names.split()]
    assert len(loaderd.RecordIO(paths)) == len(paths)
    if missing is None:
        assert len(loaderd.RecordIO(tmp_path / pattern)) == len(paths)
    else:
        with pytest.raises(loaderd.DataError, match=f"{missing} is missing"):
            loaderd.RecordIO(tmp_path / pattern)


def test_the_command_notices_a_gap_in_a_folder(tmp_path):
    def check(number):
        write(tmp_path / f"t-0{number}-of-02.rec", ENCODERS["RecordIO"](numbered([1])))
        return subprocess.run(["loaderd", "check", tmp_path], capture_output=True, text=True)

    assert "t-01-of-02.rec is missing" in check(0).stderr
    assert "All 2 samples" in check(1).stdout


@each_kind
def test_a_shard_of_no_bytes_must_be_allowed(kind, tmp_path):
    paths = [write(tmp_path / "a", ENCODERS[kind](numbered([1]))), write(tmp_path / "b", b"")]
    with pytest.raises(loaderd.DataError, match="b: it has no bytes.*allow_empty=True"):
        getattr(loaderd, kind)(paths)
    assert getattr(loaderd, kind)(paths, allow_empty=True).targets == [1]


@each_kind
@pytest.mark.parametrize(("start", "end"), [(0, 1), (0.5, 1), (0.3, 0.6)])
def test_a_shard_with_a_hole_is_refused(kind, start, end, tmp_path):
    content = bytearray(ENCODERS[kind](numbered(range(100))))
    start, end = int(start * len(content)), int(end * len(content))
    content[start:end] = bytes(end - start)
    with pytest.raises(loaderd.DataError, match=r"byte \d+"):
        getattr(loaderd, kind)(write(tmp_path / "shard", content))


def test_a_hole_that_covers_whole_members_is_refused(tmp_path):
    content = bytearray(ENCODERS["WebDataset"](numbered(range(9))))
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        start, end = (archive.getmembers()[number].offset for number in (2, 4))
    content[start:end] = bytes(end - start)
    with pytest.raises(loaderd.DataError, match=f"only zeros .* from byte {start}"):
        loaderd.WebDataset(write(tmp_path / "shard", content))


@pytest.mark.parametrize("flag", ["-b1", "-b20", "-b2048", "--format=v7"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_what_tar_pads_is_no_hole(flag, pack, tmp_path):
    names = [write(tmp_path / name, data).name for name, data in tar_members(numbered([4, 5]))]
    content = subprocess.check_output(["tar", "cf", "-", flag, *names], cwd=tmp_path)
    assert pairs(loaderd.WebDataset(write(tmp_path / "shard", pack(content)))) == [(4, 4), (5, 5)]


@each_kind
@pytest.mark.parametrize("start", [b"no shard", b""])
def test_a_gzip_file_that_is_no_shard_is_not_unpacked(kind, start, tmp_path, cache):
    path = write(tmp_path / "packed", gzip.compress(start + bytes(1 << 22)))
    with pytest.raises(loaderd.DataError, match="what it holds is not a"):
        getattr(loaderd, kind)(path)
    assert not cache.exists()


def test_a_change_in_the_middle_of_a_gzip_file_gets_a_new_copy(tmp_path):
    def content(label):
        records = [(shade(0, 200), 0), (shade(0), label), (shade(0, 200), 0)]
        return b"".join(gzip.compress(ENCODERS["RecordIO"]([each]), 0, mtime=0) for each in records)

    for label in (1, 2):
        assert loaderd.RecordIO(write(tmp_path / "shard", content(label))).targets == [0, label, 0]


@pytest.mark.parametrize("other", [[1], [2, 1]])
def test_a_damaged_copy_is_an_error_in_a_run_and_is_then_made_again(other, tmp_path, cache):
    path = write(tmp_path / "shard", gzip.compress(tar_bytes(tar_members(numbered([1, 2])))))
    data = loaderd.WebDataset(path)
    [copy] = cache.glob("*.shard")
    write(copy, tar_bytes(tar_members(numbered(other))))
    with pytest.raises(loaderd.StorageError, match="its copy in the cache has changed"):
        pairs(data)
    assert pairs(loaderd.WebDataset(path)) == pairs(data) == [(1, 1), (2, 2)]
    inode = copy.stat().st_ino
    os.utime(copy)
    assert len(loaderd.WebDataset(path.rename(tmp_path / "moved"))) == 2
    assert copy.stat().st_ino == inode


def test_a_pickled_dataset_keeps_its_files(tmp_path):
    for value in (1, 2):
        write(tmp_path / f"b/{value}.bmp", shade(value))
    pickled = pickle.dumps(loaderd.ImageFolder(tmp_path))
    write(tmp_path / "a/0.bmp", shade(0))
    assert pairs(pickle.loads(pickled), num_workers=1) == [(1, 0), (2, 0)]


def test_another_machine_lists_a_pickled_dataset_again_and_compares(tmp_path):
    np.save(tmp_path / "1.npy", np.ones((1, 3)))
    data = loaderd.PointClouds(tmp_path)
    state = data.__getstate__()
    state["_handle"] = dataclasses.replace(state["_handle"], index=b"", origin=("other", "0"))
    data.__setstate__(state)
    assert len(data) == 1
    np.save(tmp_path / "0.npy", np.ones((1, 3)))
    with pytest.raises(loaderd.StorageError, match="pickled on other"):
        data.__setstate__(state)
