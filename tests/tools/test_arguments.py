import json
import shutil
import tarfile

import numpy as np
import pytest

import loaderd
from support import containers
from support.command import answer, complaint, digest_of, run
from support.data import make_photo
from support.streams import small_crops

CROP = [{"op": "RandomResizedCrop", "size": 16}]


@pytest.fixture(scope="module")
def expected(photos):
    return digest_of(photos, "--pipeline", CROP)


def test_the_version_is_the_packages():
    assert run("--version").stdout == f"loaderd {loaderd.__version__}\n"


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("TFRecord", "train-0000{}-of-00002"),
        ("RecordIO", "part{}.rec"),
        ("WebDataset", "00{}.tar"),
    ],
)
def test_shards_are_known_by_their_names(photos, expected, tmp_path, kind, name):
    samples = containers.samples_of(photos)
    for number, part in enumerate([samples[:20], samples[20:]]):
        containers.write(tmp_path / name.format(number), containers.ENCODERS[kind](part))
    for data in [tmp_path, tmp_path / name.format("*"), tmp_path / name.format("{0..1}")]:
        assert digest_of(data, "--pipeline", CROP) == expected


def test_a_list_is_known_by_its_name(photos, expected, tmp_path):
    rows = [f"{path},{path.parent.name}\n" for path in sorted(photos.glob("*/*"))]
    (tmp_path / "train.csv").write_text("".join(rows))
    assert digest_of(tmp_path / "train.csv", "--pipeline", CROP) == expected


def test_a_folder_with_no_classes_is_one_class(photos, tmp_path):
    assert answer("check", photos / "class0")["checked"] == 13
    np.save(tmp_path / "cloud.npy", np.zeros((5, 3), np.float32))
    assert answer("check", tmp_path)["checked"] == 1


def test_a_voc_folder_is_paired(tmp_path):
    for folder in ["JPEGImages", "SegmentationClass"]:
        (tmp_path / folder).mkdir()
        make_photo(0, 9, 9).convert("L").save(tmp_path / folder / "a.png")
    assert answer("check", tmp_path)["checked"] == 1


def test_a_folder_of_splits_gets_a_warning(photos, tmp_path):
    for split in ["train", "val"]:
        (tmp_path / split).symlink_to(photos)
    assert f"for one split, give {tmp_path}/train" in run("check", tmp_path).stderr


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("a.json", "utf-8"), ("A.JSON", "utf-8-sig"), ("a.json", "utf-16"), ("setup", "utf-8")],
)
def test_a_description_is_read_as_editors_save_it(photos, expected, tmp_path, name, encoding):
    (tmp_path / "föto").symlink_to(photos)
    description = {"dataset": "ImageFolder", "root": "föto", "transform": CROP}
    text = json.dumps(description, indent=2, ensure_ascii=False)
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    assert digest_of(tmp_path / name) == expected


def test_a_description_comes_through_a_pipe(photos, expected):
    description = {"dataset": "ImageFolder", "root": str(photos), "transform": CROP}
    assert digest_of("/dev/stdin", input=json.dumps(description)) == expected


def test_a_path_that_could_mean_two_folders_is_refused(photos, tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf" / "a.json").write_text('{"dataset": "ImageFolder", "root": "train"}')
    (tmp_path / "train").symlink_to(photos)
    assert answer("check", "conf/a.json", cwd=tmp_path)["checked"] == 37
    shutil.copytree(photos, tmp_path / "conf" / "train")
    assert "exists both beside the description" in complaint("check", "conf/a.json", cwd=tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Subcommands"),
        (["bnch"], "'bnch' was not expected; the commands are bench, verify"),
        (["bench", "--batch_size", "2"], "'--batch_size' was not expected; bench takes"),
        (["bench", "--workers", "-1"], "--workers must be a whole number from 0 up, not '-1'"),
        (["bench", "--batch-size", "0"], "--batch-size must be a whole number from 1 up"),
        (["bench", "--seed", 2**64], "--seed must be a whole number"),
        (["bench", "--seconds", "nan"], "--seconds must be a number"),
        (["bench", "--pipeline", "test"], "--pipeline must be train, eval or a JSON file"),
        (["bench", "--pipeline", "empty"], "cannot read empty: Is a directory"),
        (["bench", "photos", "--pipeline", [{"op": "Flip"}]], "Flip"),
        (["bench", "nowhere"], "there is no file or folder 'nowhere'"),
        (["bench", "empty"], "empty holds no images"),
        (["bench", "photos/class0/0000.jpg"], "give the folder"),
        (["bench", "notes.doc"], "cannot tell from its name"),
        (["bench", "comma.json"], "comma.json is not JSON: parse error at line 1, column 16"),
        (["bench", "deep.json"], "nested deeper than the limit"),
        (["bench", CROP], "a description is an object"),
        (["bench", "caf\udce9"], "is not UTF-8"),
        (["check", {"dataset": "mix", "datasets": [], "weights": []}], "datasets"),
        (
            ["verify", {"dataset": "Range", "length": 9, "loader": {"batch_size": "2"}}],
            "batch_size",
        ),
        (["check"], "DATA is required"),
        (["diff", "photos"], "B is required"),
    ],
)
def test_a_mistake_is_named(photos, tmp_path, arguments, message):
    (tmp_path / "photos").symlink_to(photos)
    (tmp_path / "empty").mkdir()
    (tmp_path / "notes.doc").write_text("notes")
    (tmp_path / "comma.json").write_text('{"dataset": "",}')
    (tmp_path / "deep.json").write_text("[" * 100_000)
    assert message in complaint(*arguments, cwd=tmp_path)


def test_a_launchers_variables_do_not_shard_the_command(photos, monkeypatch):
    description = small_crops(photos).description
    alone = digest_of(description)
    for name, value in {"RANK": "1", "WORLD_SIZE": "4", "LOCAL_RANK": "1"}.items():
        monkeypatch.setenv(name, value)
    assert digest_of(description) == alone
    assert answer("verify", description, "--epochs", 1)["digest"] == f"{alone:016x}"
    assert answer("diff", description, description)["compared"] == 37


def test_a_description_from_python_runs_from_a_file_in_another_folder(
    photos, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("LOADERD_CACHE", str(tmp_path / "cache"))
    photo = next(photos.glob("*/*"))
    with tarfile.open("0.tar", "w") as shard:
        shard.add(photo, "0.jpg")
    (tmp_path / "settings").mkdir()
    for data in [
        loaderd.ImageList([photo.relative_to(photos)], [0], root=photos),
        loaderd.WebDataset("~/0.tar"),
        loaderd.WebDataset("0.tar::0.tar"),
    ]:
        (tmp_path / "settings/data.json").write_text(json.dumps(data.description))
        assert answer("check", "settings/data.json")["checked"] == len(data)
