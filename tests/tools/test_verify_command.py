import fcntl
import os
import shutil
import subprocess
import sys
import termios

import pytest

import loaderd
from loaderd._cli import PROGRAM
from support import containers
from support.command import answer, digest_of, run
from support.gpu import FAKE_MODULE
from support.streams import small_crops
from support.trainers import wait_until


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


def bytes_in(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def test_a_file_that_changes_between_runs_is_named(photos, tmp_path):
    root = shutil.copytree(photos, tmp_path / "photos")
    files = sorted(root.glob("*/*"))
    title = f"{root}: 37 of 37 samples an epoch, for 2 epochs\n"
    # The pipe has room for the title and one row, so the command waits after its second run.
    reader, writer = os.pipe()
    filler = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 1) - len(title) - 80
    os.write(writer, bytes(filler))
    command = [PROGRAM, "verify", root, "--no-shuffle", "--device", "cpu"]
    with subprocess.Popen(command, stdout=writer) as process, open(reader) as output:
        os.close(writer)
        wait_until(lambda: bytes_in(reader) > filler + len(title))
        os.replace(shutil.copy(files[0], tmp_path), files[5])
        *_, last_run, conclusion = output.read().splitlines()
    assert process.returncode == 1
    assert last_run.endswith(f"different: first in epoch 0 at position 5: sample 5, {files[5]}")
    assert conclusion == "The runs do not agree."


def test_a_device_that_was_asked_for_is_not_skipped(photos):
    refusal = run("verify", photos, "--device", "cuda:999", status=2)
    assert refusal.stdout == ""
    with pytest.raises(loaderd.DeviceError) as raised:
        loaderd.Loader(small_crops(photos), device="cuda:999")
    assert refusal.stderr == f"loaderd: {raised.value}\n"


@pytest.mark.skipif(not FAKE_MODULE.exists(), reason="needs the fake device")
def test_a_device_that_is_present_is_used(photos, monkeypatch):
    monkeypatch.setenv("LOADERD_CUDA_MODULE", str(FAKE_MODULE))
    description = small_crops(photos).description
    result = answer("verify", description, "--epochs", 1)
    outcomes = {row["run"]: row["result"] for row in result["runs"]}
    assert (outcomes["on cuda"], outcomes["decoded on cuda"]) == ("same", "same")
    on_device = digest_of(description, "--device", "cuda", "--device-decode")
    assert f"{on_device:016x}" == result["digest"]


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
