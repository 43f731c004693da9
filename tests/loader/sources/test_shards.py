"""What TFRecord, RecordIO and WebDataset have in common."""

import gzip
import subprocess
import sys
import zlib

import psutil
import pytest

import loaderd
from support.containers import ENCODERS, digest, write
from support.data import train_ops

each_kind = pytest.mark.parametrize("kind", ENCODERS)


@each_kind
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_same_photos_give_the_same_batches(kind, pack, photos, samples, tmp_path):
    for number, part in enumerate([samples[:5], [], samples[5:6], samples[6:]]):
        write(tmp_path / f"train-{number}", pack(ENCODERS[kind](part)))
    folder = loaderd.ImageFolder(photos, train_ops(32))
    data = getattr(loaderd, kind)(tmp_path / "train-*", train_ops(32), allow_empty=True)
    assert data.targets == folder.targets
    assert digest(data, 5, num_workers=2, shuffle=True) == digest(folder, shuffle=True)


@pytest.fixture
def numbered(samples, tmp_path, monkeypatch):
    """Shards s08 to s11 in the working folder, each of one sample whose label is its number."""
    monkeypatch.chdir(tmp_path)
    for number in range(8, 12):
        write(tmp_path / f"s{number:02}.rec", ENCODERS["RecordIO"]([(samples[0][0], number)]))


@pytest.mark.parametrize(
    ("paths", "labels"),
    [
        ("s09.rec", [9]),
        ("s*.rec", [8, 9, 10, 11]),
        ("s{08..10}.rec", [8, 9, 10]),
        ("s{11..10}.rec", [11, 10]),
        ("s{11,08}.rec", [11, 8]),
        ("s{1,0}?.r{e,e}c", [10, 11, 10, 11, 8, 9, 8, 9]),
        ("s1{0..1}.rec::s08.rec", [10, 11, 8]),
        (["s11.rec", "s0*"], [11, 8, 9]),
    ],
)
def test_paths_are_expanded_in_order(numbered, paths, labels):
    assert loaderd.RecordIO(paths).targets == labels


@pytest.mark.parametrize(
    ("paths", "message"),
    [
        ("s{08..12}.rec", "no file matches s12.rec"),
        ("t*.rec", r"no file matches t\*.rec"),
        (".", "is a folder"),
        ("**/*.rec", "each level"),
        ("pipe:cat s08.rec", "read in place"),
        ("s{0..99999999999}.rec", "more than 1048576 shards"),
        ("s{0..9999}{0..9999}.rec", "more than 1048576 shards"),
        ([], "one or more"),
    ],
)
def test_paths_that_name_no_shards_are_refused(numbered, paths, message):
    with pytest.raises(loaderd.Error, match=message):
        loaderd.RecordIO(paths)


def test_a_name_that_looks_like_a_pattern_is_taken_as_it_is(samples, tmp_path):
    path = write(tmp_path / "a[1]{2,3}.rec", ENCODERS["RecordIO"](samples[:2]))
    assert len(loaderd.RecordIO(path)) == 2


def test_relative_paths_outlast_a_change_of_folder(numbered, monkeypatch):
    data = loaderd.RecordIO("s*.rec")
    expected = digest(data, 1)
    monkeypatch.chdir("/")
    assert digest(data, 1, num_workers=1) == expected


@each_kind
def test_a_truncated_shard_is_named_with_the_offset(kind, samples, tmp_path):
    whole = ENCODERS[kind](samples[:9])
    path = write(tmp_path / "shard", whole[: len(whole) // 2 + 1])
    with pytest.raises(loaderd.DataError, match=rf"{path}: .* byte \d+"):
        getattr(loaderd, kind)(path)


@each_kind
def test_another_kind_of_file_is_refused(kind, samples, tmp_path):
    with pytest.raises(loaderd.DataError, match=r"photo: it is not a \w+ file"):
        getattr(loaderd, kind)(write(tmp_path / "photo", samples[0][0]))
    with pytest.raises(loaderd.DataError, match="compressed with zstd"):
        getattr(loaderd, kind)(write(tmp_path / "packed", b"\x28\xb5\x2f\xfd" + bytes(600)))
    with pytest.raises(loaderd.DataError, match="no samples"):
        getattr(loaderd, kind)(write(tmp_path / "empty", ENCODERS[kind]([])), allow_empty=True)


@each_kind
def test_a_bad_image_names_its_shard_and_offset(kind, samples, tmp_path):
    path = write(tmp_path / "shard", ENCODERS[kind]([samples[0], (b"no picture", 1)]))
    with pytest.raises(loaderd.DataError, match=rf"{path}, .* at byte [1-9]\d+: "):
        getattr(loaderd, kind)(path).sample(1)


@pytest.mark.parametrize(
    "pack",
    [
        zlib.compress,
        lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
        lambda data: gzip.compress(data) + bytes(700),
    ],
    ids=["zlib", "two members", "padded"],
)
def test_other_deflate_streams_are_read(pack, samples, tmp_path):
    path = write(tmp_path / "shard", pack(ENCODERS["TFRecord"](samples)))
    assert loaderd.TFRecord(path).targets == [label for _, label in samples]


@pytest.mark.parametrize(
    ("harm", "message"),
    [(lambda data: data[:-9], "cut short"), (lambda data: data[:-8] + bytes(8), "damaged")],
)
def test_damaged_gzip_is_refused_and_leaves_no_copy(harm, message, samples, tmp_path, cache):
    path = write(tmp_path / "shard", harm(gzip.compress(ENCODERS["WebDataset"](samples))))
    with pytest.raises(loaderd.DataError, match=f"{path}: its compressed data is {message}"):
        loaderd.WebDataset(path)
    assert {entry.suffix for entry in cache.iterdir()} <= {"", ".index"}


def test_a_shard_that_changes_during_a_run_is_an_error(samples, tmp_path):
    path = write(tmp_path / "shard", ENCODERS["WebDataset"](samples[:3]))
    data = loaderd.WebDataset(path)
    write(path, ENCODERS["WebDataset"](samples))
    with pytest.raises(loaderd.DataError, match="has changed"):
        data.sample(0)


def test_a_state_follows_moved_shards_but_not_other_ones(samples, tmp_path):
    def loader(name, content):
        return loaderd.Loader(loaderd.TFRecord(write(tmp_path / name, content)), num_workers=0)

    content = ENCODERS["TFRecord"](samples)
    state = loader("here/shard", content).state_dict()
    loader("there/shard", content).load_state_dict(state)
    with pytest.raises(loaderd.StateError, match="the dataset changed"):
        loader("other/shard", ENCODERS["TFRecord"](samples[::-1])).load_state_dict(state)


def open_files(folder):
    return [
        file.path for file in psutil.Process().open_files() if file.path.startswith(str(folder))
    ]


def test_a_shard_stays_open_only_as_long_as_its_loader(photos, samples, tmp_path):
    path = write(tmp_path / "shard", ENCODERS["RecordIO"](samples))
    for data, expected in [
        (loaderd.RecordIO(path, train_ops(8)), [str(path)]),
        (loaderd.ImageFolder(photos, train_ops(8)), []),
    ]:
        with loaderd.Loader(data, 8, num_workers=0) as loader:
            for _ in loader:
                assert open_files(tmp_path) + open_files(photos) == expected
        data.sample(0)
        assert open_files(tmp_path) + open_files(photos) == []


def test_two_thousand_shards_need_few_descriptors(samples, tmp_path):
    content = ENCODERS["RecordIO"](samples[:1])
    for number in range(2000):
        (tmp_path / f"{number:04}.rec").write_bytes(content)
    program = """if True:
        import resource, sys, loaderd
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        data = loaderd.RecordIO(sys.argv[1] + "/{0000..1999}.rec", loaderd.ops.CenterCrop(8))
        for workers in (0, 2):
            loader = loaderd.Loader(data, 100, shuffle=True, num_workers=workers)
            print(len({index for batch in loader for index in batch["index"]}))
    """
    assert subprocess.check_output([sys.executable, "-c", program, tmp_path]) == b"2000\n" * 2
