import shutil

import pytest

import loaderd
from support import containers
from support.command import answer, complaint, run
from support.streams import small_crops


@pytest.fixture
def damaged(photos, tmp_path):
    root = shutil.copytree(photos, tmp_path / "damaged")
    files = sorted(root.glob("*/*"))
    files[0].write_bytes(files[0].read_bytes()[:1000])
    files[1].write_bytes(b"")
    files[36].write_bytes(b"<html>")
    return root


def test_sound_data_passes(photos):
    assert run("check", photos).stdout == "All 37 samples can be read.\n"


@pytest.mark.parametrize("workers", [0, 2])
def test_every_bad_sample_is_listed(damaged, workers):
    result = answer("check", damaged, "--workers", workers, status=1)
    assert result["checked"] == 37
    assert [bad["index"] for bad in result["unreadable"]] == [0, 1, 36]
    files = sorted(damaged.glob("*/*"))
    assert all(bad["error"].startswith(str(files[bad["index"]])) for bad in result["unreadable"])


def test_replacing_bad_samples_does_not_hide_them(damaged):
    description = {**small_crops(damaged).description, "loader": {"on_error": "replace"}}
    assert run("check", description, status=1).stdout.endswith("3 of 37 samples cannot be read.\n")


def test_all_of_a_mixtures_parts_are_checked(photos, damaged):
    mixture = loaderd.mix([small_crops(photos), small_crops(damaged)], [1, 1], length=4)
    result = answer("check", mixture.description, status=1)
    assert result["checked"] == 74
    assert [bad["source"] for bad in result["unreadable"]] == [1, 1, 1]


def test_a_damaged_record_is_named_by_its_shard(photos, tmp_path):
    shard = bytearray(containers.ENCODERS["TFRecord"](containers.samples_of(photos)[:3]))
    shard[-100] ^= 1
    (bad,) = answer("check", containers.write(tmp_path / "a.tfrecord", shard), status=1)[
        "unreadable"
    ]
    assert bad["index"] == 2
    assert "a.tfrecord" in bad["error"]


def test_a_files_name_cannot_drive_the_terminal(tmp_path):
    containers.write(tmp_path / "a" / "\x1b[2J\nAll fine.jpg", b"")
    listed, total = run("check", tmp_path, status=1).stdout.splitlines()
    assert "\x1b" not in listed
    assert "All fine.jpg" in listed
    assert total == "1 of 1 samples cannot be read."


@pytest.mark.parametrize("command", ["bench", "verify", "preview"])
def test_other_commands_point_to_check(damaged, command):
    assert "`loaderd check`" in complaint(command, damaged, "--no-shuffle", cwd=damaged)
