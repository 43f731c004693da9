import os
import re
import shutil

import pytest

import loaderd
from loaderd import ops
from support.streams import global_rows, make_ranks, plain_rows, row, rows, small_crops

BAD = 9
DAMAGES = {
    "undecodable": (lambda path: path.write_text("<html>404</html>" * 9), "HTML|not an image"),
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:-300]), "truncated"),
    "empty": (lambda path: path.write_bytes(b""), "is empty"),
    "vanished": (lambda path: path.unlink(), "No such file"),
}


@pytest.fixture
def root(photos, tmp_path_factory):
    return shutil.copytree(photos, tmp_path_factory.mktemp("copy") / "photos")


def file_of(root, index):
    return sorted(root.glob("*/*"))[index]


def outcomes(loader):
    """Each batch's rows, or its error."""
    batches = iter(loader)
    for _ in range(len(loader)):
        try:
            yield rows([next(batches)])
        except loaderd.Error as error:
            yield error
    assert next(batches, None) is None


@pytest.mark.parametrize("num_workers", [0, 1, 3])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_bad_file_is_named_with_its_cause_at_its_own_batch(root, damage, num_workers):
    data = small_crops(root)
    expected = plain_rows(data)
    path = file_of(root, BAD)
    spoil, cause = DAMAGES[damage]
    spoil(path)
    with loaderd.Loader(data, 4, num_workers=num_workers) as loader:
        results = list(outcomes(loader))
    error = results.pop(BAD // 4)
    assert isinstance(error, loaderd.DataError)
    assert re.match(f"{re.escape(str(path))}: .*({cause})", str(error))
    assert sum(results, []) == expected[:8] + expected[12:]


def test_a_truncated_file_fails_under_any_crop(root):
    DAMAGES["truncated"][0](file_of(root, BAD))
    data = loaderd.ImageFolder(root, [ops.RandomCrop(4)])
    for epoch in range(50):
        with pytest.raises(loaderd.DataError, match="truncated"):
            data.sample(BAD, epoch=epoch)


@pytest.mark.parametrize("num_workers", [0, 8])
def test_of_several_bad_files_the_first_is_named(root, num_workers):
    for index in range(BAD, 37):
        file_of(root, index).write_bytes(b"")
    with pytest.raises(loaderd.DataError, match=file_of(root, BAD).name):
        rows(loaderd.Loader(small_crops(root), 37, num_workers=num_workers))


def test_a_replacement_depends_on_the_key_alone(root, capfd):
    data = small_crops(root)
    clean = plain_rows(data)
    file_of(root, BAD).write_bytes(b"")
    expected = plain_rows(data, on_error="replace")
    assert f"replaced {file_of(root, BAD)}" in capfd.readouterr().err
    other = expected[BAD][0]
    assert expected == [*clean[:BAD], row(other, **data.sample(other)), *clean[BAD + 1 :]]
    for world_size, num_workers, batch_size in [(1, 3, 16), (3, 1, 2)]:
        options = {"num_workers": num_workers, "batch_size": batch_size, "on_error": "replace"}
        ranks = make_ranks(data, world_size, **options)
        assert global_rows(ranks) == expected
        assert sum(loader.stats()["replaced"] for loader in ranks) == 1


def test_replacing_stops_past_the_error_rate(root):
    for index in range(15):
        file_of(root, index).write_bytes(b"")
    with pytest.raises(loaderd.DataError, match="max_error_rate=0.01"):
        plain_rows(small_crops(root), on_error="replace")
    assert len(plain_rows(small_crops(root), on_error="replace", max_error_rate=0.5)) == 37


def test_replacing_ends_when_every_file_is_gone(root):
    data = small_crops(root)
    shutil.rmtree(root)
    with pytest.raises(loaderd.DataError, match="No such file.*replacements failed too"):
        plain_rows(data, on_error="replace", max_error_rate=1)


def test_unequal_shapes_name_both_files_and_the_fix(photos):
    with pytest.raises(loaderd.DataError, match=r"0000.jpg and .*0003.jpg.*Resize"):
        rows(loaderd.Loader(loaderd.ImageFolder(photos), 2))


def test_an_empty_or_missing_dataset_fails_at_construction(tmp_path):
    (tmp_path / "cat").mkdir()
    with pytest.raises(loaderd.DataError, match="has no images"):
        loaderd.ImageFolder(tmp_path)
    with pytest.raises(loaderd.Error, match="absent.*No such file"):
        loaderd.ImageFolder(tmp_path / "absent")


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ([{"op": "Blur"}], "unknown op 'Blur'; there are .*CenterCrop"),
        ([{"op": "CenterCrop", "sise": 3}], "no argument 'sise'"),
        ([{"op": "CenterCrop", "size": -3}], "size must be"),
        ([abs], "loaderd.ops"),
    ],
)
def test_a_bad_op_fails_at_construction(photos, transform, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        loaderd.ImageFolder(photos, transform)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"batch_size": 2.5},
        {"num_workers": -1},
        {"num_workers": 10**6},
        {"prefetch": 0},
        {"seed": -1},
        {"seed": 2**64},
        {"shuffle": "yes"},
        {"timeout": -1},
        {"on_error": "skip"},
        {"max_error_rate": 2},
        {"device": "abacus"},
        {"rank": 0},
        {"rank": 2, "world_size": 2},
    ],
    ids=str,
)
def test_a_bad_option_fails_at_construction_by_name(options):
    with pytest.raises(loaderd.ArgumentError, match=next(iter(options))):
        loaderd.Loader(loaderd.Range(3), **options)


def test_names_that_are_not_utf8_load_and_are_reported(root):
    odd = file_of(root, 0).rename(root / "class0" / os.fsdecode(b"0000\xe9.jpg"))
    (root / "class2").rename(root / os.fsdecode(b"class\xe9"))
    data = small_crops(root)
    assert len(data.classes) == 3
    assert "0000" in data.explain(0)["source"]
    assert rows(loaderd.Loader(data, 8, num_workers=1)) == plain_rows(data)
    odd.write_bytes(b"")
    with pytest.raises(loaderd.DataError, match=r"0000\\xe9.jpg: .*empty"):
        plain_rows(data)
    with pytest.raises(loaderd.ArgumentError, match="not UTF-8.*symbolic link"):
        loaderd.ImageFolder(root / os.fsdecode(b"class\xe9"), classes=["."])


def test_a_python_dataset_is_sent_to_the_torch_loader():
    with pytest.raises(loaderd.ArgumentError, match="loaderd.torch.DataLoader"):
        loaderd.Loader([1, 2, 3])
