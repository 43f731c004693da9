import os
import shutil
import subprocess

import pytest

import loaderd
from loaderd._cli import PROGRAM
from support import containers
from support.command import answer, complaint, run
from support.streams import small_crops


def test_every_run_gives_pythons_digest(photos):
    data = small_crops(photos)
    result = answer("verify", data.description, "--seed", 3, "--epochs", 1, "--device", "cpu")
    expected = containers.digest(data, shuffle=True, seed=3)
    assert result["same"]
    assert {row["digest"] for row in result["runs"]} == {f"{expected:016x}"}
    restarted = [row["run"] for row in result["runs"] if row["restarts"]]
    assert restarted == ["a worker killed", "the coordinator killed"]


def test_it_needs_no_data():
    lines = run("verify", "--samples", 8).stdout.splitlines()
    assert lines[0] == "generated JPEGs: 8 of 61 samples an epoch, for 2 epochs"
    assert lines[-1] == "All runs agree."


@pytest.mark.parametrize("samples", [1, 2, 6])
def test_fewer_samples_than_ranks_agree(photos, samples):
    assert answer("verify", small_crops(photos).description, "--samples", samples)["same"]


def test_a_mixture_with_batch_ops_and_drop_last_agrees(photos):
    mixture = loaderd.mix([small_crops(photos), small_crops(photos)], [3, 1], length=90)
    options = {"drop_last": True, "batch_transform": [{"op": "MixUp", "num_classes": 3}]}
    assert answer("verify", {**mixture.description, "loader": options})["same"]


def test_a_file_that_changes_between_runs_is_named(photos, tmp_path):
    root = shutil.copytree(photos, tmp_path / "photos")
    files = sorted(root.glob("*/*"))
    command = [PROGRAM, "verify", root, "--no-shuffle", "--epochs", "4", "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        _title, reference = process.stdout.readline(), process.stdout.readline()
        os.replace(shutil.copy(files[0], tmp_path), files[5])
        *_, last_run, conclusion = process.stdout.read().splitlines()
    assert process.returncode == 1
    assert reference.endswith("same\n")
    assert last_run.endswith(f"different: first in epoch 0 at position 5: sample 5, {files[5]}")
    assert conclusion == "The runs do not agree."


def test_a_device_that_was_asked_for_is_not_skipped(photos):
    assert complaint("verify", photos, "--samples", 1, "--device", "cuda:999")


def test_python_hands_a_native_dataset_to_the_command(photos):
    data = small_crops(photos)
    verdict = loaderd.verify(data, epochs=1, seed=3, num_workers=2, batch_size=4)
    assert verdict
    assert verdict.runs[0].digest == f"{containers.digest(data, shuffle=True, seed=3):016x}"
    assert "2 workers, batches of 3" in str(verdict)


def test_python_raises_for_a_bad_native_sample(tmp_path):
    containers.write(tmp_path / "a" / "empty.jpg", b"")
    with pytest.raises(loaderd.Error, match="empty.jpg: the file is empty"):
        loaderd.verify(loaderd.ImageFolder(tmp_path))
