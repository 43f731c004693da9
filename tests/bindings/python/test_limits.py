"""Shortages of memory and descriptors, and input past the stated limits."""

import os
import resource
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import psutil
import pytest

import loaderd
from loaderd import _native, ops
from support.streams import plain_rows, rows, small_crops
from support.trainers import all_processes, run_trainer

MIB = 1 << 20


def limit(kind, value):
    resource.setrlimit(kind, (value, resource.getrlimit(kind)[1]))


def cap_memory_and_time(spare_bytes=256 * MIB):
    limit(resource.RLIMIT_AS, psutil.Process().memory_info().vms + spare_bytes)
    limit(resource.RLIMIT_CPU, 10)


def with_mounts(commands):
    """A wrapper for a trainer that has these mounts to itself."""
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", f'{commands} && exec "$@"', "-"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("needs a mount namespace")
    return wrapper


def load_a_batch_of_85_mib(photos):
    data = small_crops(photos, 448)
    assert len(rows(loaderd.Loader(data, 37, prefetch=1))) == 37


def test_a_small_dev_shm_does_not_matter(photos):
    wrapper = with_mounts("mount -t tmpfs -o size=64m tmpfs /dev/shm")
    run_trainer(load_a_batch_of_85_mib, photos, wrapper=wrapper)


def want_more_than_50_mib(photos):
    with pytest.raises(loaderd.ResourceError, match="8. MiB of shared memory with 50 MiB avail"):
        load_a_batch_of_85_mib(photos)


@pytest.mark.parametrize("short_of", ["machine", "cgroup"])
def test_too_little_memory_is_an_error_with_both_amounts(photos, tmp_path, monkeypatch, short_of):
    monkeypatch.chdir(tmp_path)
    Path("meminfo").write_text("MemTotal: 99999999 kB\nMemAvailable: 51200 kB\n")
    Path("memory.max").write_text(f"{80 * MIB}\n")
    Path("memory.stat").write_text(f"anon {20 * MIB}\nfile {40 * MIB}\nshmem {10 * MIB}\n")
    mock = {"machine": "meminfo /proc/meminfo", "cgroup": ". /sys/fs/cgroup"}[short_of]
    run_trainer(want_more_than_50_mib, photos, wrapper=with_mounts(f"mount --bind {mock}"))


def run_short_of(kind, message, photos):
    kind = getattr(resource, kind)
    data = small_crops(photos, 224)
    loader = loaderd.Loader(data, 37, num_workers=2)
    plenty = resource.getrlimit(kind)[0]
    scarce = {
        resource.RLIMIT_AS: psutil.Process().memory_info().vms + 10 * MIB,
        resource.RLIMIT_FSIZE: MIB,
        resource.RLIMIT_NOFILE: psutil.Process().num_fds() + 3,
    }
    with pytest.raises(loaderd.ResourceError, match=message):
        limit(kind, scarce[kind])
        try:
            list(loader)
        finally:
            limit(kind, plenty)
    assert rows(loader) == plain_rows(data)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("RLIMIT_AS", "cannot map .* MiB of shared memory"),
        ("RLIMIT_FSIZE", "ulimit -f"),
        ("RLIMIT_NOFILE", "Too many open files"),
    ],
)
def test_a_shortage_is_named_and_loses_nothing(photos, kind, message):
    run_trainer(run_short_of, kind, message, photos)


def keep_many_batches_with_few_descriptors(photos):
    limit(resource.RLIMIT_NOFILE, 64)
    data = small_crops(photos, 96)
    loader = loaderd.Loader(data, num_workers=2, prefetch=4)
    assert rows([batch for _ in range(3) for batch in loader]) == plain_rows(data, epochs=3)
    firsts = [next(iter(loader)) for _ in range(70)]
    assert len(set(rows(firsts))) > 60
    with pytest.raises(loaderd.ResourceError, match="coordinator failed.*Too many open files"):
        list(loaderd.Loader(data, num_workers=60, prefetch=30))


def test_descriptors_do_not_grow_with_the_batches_kept(photos):
    run_trainer(keep_many_batches_with_few_descriptors, photos)


def test_a_workers_memory_stays_level(photos):
    def private_bytes(epochs):
        for _ in range(epochs):
            for _ in loader:
                pass
        memory = psutil.Process(all_processes(loader)[1]).memory_info()
        return memory.rss - memory.shared

    with loaderd.Loader(small_crops(photos), 8, shuffle=True, num_workers=1) as loader:
        warm = private_bytes(epochs=10)
        assert private_bytes(epochs=100) < warm + MIB < 30 * MIB


def test_the_index_of_imagenets_count_is_small_and_shared(photos, tmp_path):
    photo = next(photos.glob("*/*.jpg"))
    (tmp_path / "files").mkdir()
    for number in range(1280):
        (tmp_path / "files" / f"n01440764_{number:05}.JPEG").symlink_to(photo)
    (tmp_path / "train").mkdir()
    for number in range(1000):
        (tmp_path / "train" / f"n{number:08}").symlink_to(tmp_path / "files")
    data = small_crops(tmp_path / "train")
    assert len(data) == 1_280_000
    with loaderd.Loader(data, 64, shuffle=True, num_workers=2) as loader:
        batches = iter(loader)
        next(batches)
        for worker in map(psutil.Process, all_processes(loader)[1:]):
            (index,) = (each for each in worker.memory_maps() if "loaderd-index" in each.path)
            assert index.size < 100 * len(data)
            assert worker.memory_info().rss - worker.memory_info().shared < 10 * MIB


def png_header(side):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, [header, b"IDAT" + bytes(9), b"IEND"]))


def with_jpeg_size(jpeg, side):
    size = jpeg.index(b"\xff\xc0") + 5
    return jpeg[:size] + struct.pack(">HH", side, side) + jpeg[size + 4 :]


def read_oversized_files(photos, folder):
    folder = Path(folder)
    jpeg = next(Path(photos).glob("*/*.jpg")).read_bytes()
    (folder / "0.jpg").write_bytes(with_jpeg_size(jpeg, 60_000))
    (folder / "1.png").write_bytes(png_header(60_000))
    (folder / "2.jpg").write_bytes(jpeg)
    os.truncate(folder / "2.jpg", 1024 * MIB + 1)
    cap_memory_and_time()
    batches = iter(loaderd.Loader(loaderd.ImageFolder(folder, classes=["."]), num_workers=1))
    for message in ["0.jpg.*178956970", "1.png.*178956970", "2.jpg.*1073741824"]:
        with pytest.raises(loaderd.DataError, match=message):
            next(batches)


def ask_for_oversized_batches(photos, _):
    cap_memory_and_time()
    with pytest.raises(loaderd.ArgumentError, match="178956970 pixels"):
        ops.Resize((20_000, 20_000))
    with pytest.raises(loaderd.ArgumentError, match="32 GiB"):
        loaderd.Loader(small_crops(photos, 13_000), 37)
    with pytest.raises(loaderd.ArgumentError, match="batch_size"):
        loaderd.Loader(loaderd.Range(2**40), 2**24 + 1)


def give_oversized_json(*_):
    cap_memory_and_time(512 * MIB)
    for text, message in [
        ("[" * 65 + "]" * 65, "nested deeper than the limit of 64"),
        ('{"a":' * 10**7, "nested deeper"),
        (" " * (64 * MIB + 1), "longer than the limit"),
        ("[" * 64 + "]" * 64, "must be an object"),
        ('"\\"' + "[" * 99 + '"', "must be an object"),
        ("[" + "{}," * 10**6 + "{}]", "must be an object"),
    ]:
        with pytest.raises(loaderd.ArgumentError, match=message):
            _native.Dataset(text)


def give_json_that_does_not_fit_in_memory(*_):
    labels = '{"dataset": "Range", "length": 1000000, "targets": [' + "0," * 999_999 + "0]}"
    for spare_mib in range(4, 60, 4):
        cap_memory_and_time(spare_mib * MIB)
        with pytest.raises(loaderd.ResourceError, match="out of memory"):
            _native.Dataset(labels)
    cap_memory_and_time()
    assert _native.Dataset(labels).length() == 10**6


def load_an_image_that_does_not_fit_in_memory(_, folder):
    Path(folder, "0.ppm").write_bytes(b"P6 13000 13000 255 ")
    os.truncate(Path(folder, "0.ppm"), 500 * MIB)
    data = loaderd.ImageFolder(folder, [ops.Resize((8, 8))], classes=["."])
    cap_memory_and_time(64 * MIB)
    for num_workers in [0, 1]:
        # A replacement would make the stream depend on the machine.
        with pytest.raises(loaderd.ResourceError, match="0.ppm: out of memory"):
            list(loaderd.Loader(data, num_workers=num_workers, on_error="replace"))


def resume_a_billion_samples_on_1024_ranks(*_):
    cap_memory_and_time()
    data = loaderd.Range(10**9)
    state = {**loaderd.Loader(data, shuffle=True).state_dict(), "epoch": 9}
    state["position"] = 10**9 - 100_000
    indices = []
    for rank in range(1024):
        loader = loaderd.Loader(data, 64, True, num_workers=0, rank=rank, world_size=1024)
        loader.load_state_dict(state)
        assert (len(loader), loader.step) == (15_259, 15_258)
        indices += [batch["index"] for batch in loader]
    assert len(np.unique(np.concatenate(indices))) == sum(map(len, indices)) == 100_000


@pytest.mark.parametrize(
    "trainer",
    [
        read_oversized_files,
        ask_for_oversized_batches,
        give_oversized_json,
        give_json_that_does_not_fit_in_memory,
        load_an_image_that_does_not_fit_in_memory,
        resume_a_billion_samples_on_1024_ranks,
    ],
)
def test_it_is_settled_in_little_memory_and_time(photos, tmp_path, trainer):
    run_trainer(trainer, photos, tmp_path)
