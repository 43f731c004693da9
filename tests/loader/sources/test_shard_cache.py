"""The cache of indexes and unpacked shards."""

import contextlib
import fcntl
import gzip
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import loaderd
from support.containers import ENCODERS, write

encode = ENCODERS["TFRecord"]
COUNT = "import sys, loaderd; print(len(loaderd.TFRecord(sys.argv[1])))"


def identities(folder):
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in folder.iterdir()}


def bytes_read():
    return psutil.Process().io_counters().read_chars


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_second_run_scans_and_writes_nothing(pack, samples, tmp_path, cache):
    path = write(tmp_path / "shard", pack(encode(samples * 10)))
    first = loaderd.TFRecord(path)
    before, start = identities(cache), bytes_read()
    assert loaderd.TFRecord(path).targets == first.targets
    assert bytes_read() - start < path.stat().st_size / 10
    assert identities(cache) == before
    assert list(tmp_path.iterdir()) == [path]
    assert cache.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 0, mtime=0)])
def test_a_change_that_keeps_size_and_time_is_seen(pack, samples, tmp_path):
    path = write(tmp_path / "shard", pack(encode([(samples[0][0], 1)])))
    status = path.stat()
    assert loaderd.TFRecord(path).targets == [1]
    write(path, pack(encode([(samples[0][0], 2)])))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert path.stat().st_size == status.st_size
    assert loaderd.TFRecord(path).targets == [2]


def test_other_arguments_get_an_index_of_their_own(samples, tmp_path):
    path = write(tmp_path / "shard", encode([(samples[0][0], 5)]))
    assert [loaderd.TFRecord(path, label_offset=n).targets for n in (0, -1, 0)] == [[5], [4], [5]]


@pytest.mark.parametrize(
    "harm", [lambda b: b"", lambda b: b[:16], lambda b: b[:-8], lambda b: b[:24] + b"\7" + b[25:]]
)
def test_a_damaged_index_is_made_again(harm, samples, tmp_path, cache):
    path = write(tmp_path / "shard", encode(samples))
    expected = loaderd.TFRecord(path).targets
    [entry] = cache.glob("*.index")
    whole = entry.read_bytes()
    entry.write_bytes(harm(whole))
    assert loaderd.TFRecord(path).targets == expected
    assert entry.read_bytes() == whole


def test_ranks_that_start_together_unpack_and_scan_each_shard_once(samples, tmp_path, cache):
    for number in range(12):
        write(tmp_path / f"{number}.gz", gzip.compress(encode(samples[number:] * 4), 1))
    start = psutil.Process().io_counters().write_chars
    with ThreadPoolExecutor(4) as ranks:
        opened = list(ranks.map(loaderd.TFRecord, [tmp_path / "*.gz"] * 4))
    written = psutil.Process().io_counters().write_chars - start
    assert all(data.targets == opened[0].targets for data in opened)
    # For each shard: its hash, its copy, the copy's hash then and now, and the index.
    assert len(list(cache.iterdir())) == 1 + 5 * 12
    kept = sum(path.stat().st_size for path in cache.iterdir())
    assert kept <= written < kept + min(path.stat().st_size for path in cache.glob("*.shard"))


def test_a_rank_waits_for_another_and_shows_progress_on_a_terminal(samples, tmp_path, cache):
    path = write(tmp_path / "shard", encode(samples))
    cache.mkdir()
    screen, terminal = pty.openpty()
    with open(cache / "lock", "w") as lock, contextlib.ExitStack() as cleanup:
        cleanup.callback(os.close, screen)
        fcntl.lockf(lock, fcntl.LOCK_EX)
        command = [sys.executable, "-c", COUNT, path]
        rank = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal)
        os.close(terminal)
        shown = b""
        while b"indexing 1 shard: 0%" not in shown:
            shown += os.read(screen, 100)
        assert rank.poll() is None
        lock.close()
        assert rank.communicate()[0] == b"37\n"


def test_a_cache_that_cannot_be_made_stops_only_gzip(samples, tmp_path, monkeypatch, capfd):
    plain = write(tmp_path / "plain", encode(samples))
    monkeypatch.setenv("LOADERD_CACHE", str(plain / "cache"))
    assert len(loaderd.TFRecord([plain, plain])) == 2 * len(samples)
    assert capfd.readouterr().err.count("set LOADERD_CACHE") == 1
    with pytest.raises(loaderd.ResourceError, match="has to be unpacked.*set LOADERD_CACHE"):
        loaderd.TFRecord(write(tmp_path / "packed", gzip.compress(encode(samples))))


def test_a_cache_that_fills_up_keeps_no_part_of_a_copy(samples, tmp_path, cache):
    path = write(tmp_path / "packed", gzip.compress(encode(samples)))
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); "
    run = subprocess.run([sys.executable, "-c", limit + COUNT, path], capture_output=True)
    assert f"cannot write in the cache folder {cache}" in run.stderr.decode()
    assert {entry.suffix for entry in cache.iterdir()} <= {"", ".index"}
    assert len(loaderd.TFRecord(path)) == len(samples)
