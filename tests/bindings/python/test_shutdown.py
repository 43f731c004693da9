"""Ways for a trainer to end or be interrupted."""

import gzip
import os
import signal
import tarfile
import threading
import time
from pathlib import Path

import pytest

import loaderd
from support.streams import small_crops
from support.trainers import run_trainer


class SlowToGo:
    """Holds the interpreter in its last stage, where it ends any thread that asks for the GIL."""

    def __del__(self, sleep=time.sleep):
        sleep(0.2)


class Sleepy:
    def __len__(self):
        return 100

    def __getitem__(self, index):
        time.sleep(0.01)
        return index


def python_pass():
    from loaderd.torch import DataLoader

    return DataLoader(Sleepy(), 4, collate_fn=list)


def exit_under_a_reading_thread(photos, way):
    def read():
        while True:
            for _ in passes[way]():
                reading.set()

    data = small_crops(photos)
    passes = {
        "workers": lambda: loaderd.Loader(data, 4, num_workers=2),
        "inline": lambda: loaderd.Loader(data, 4, num_workers=0),
        "samples": lambda: map(data.sample, range(len(data))),
        "hooks": python_pass,
        "opening": lambda: [small_crops(photos)],
    }
    reading = threading.Event()
    threading.Thread(target=read, daemon=True).start()
    reading.wait()
    loaderd.ops.last_to_go = SlowToGo()


@pytest.mark.parametrize("way", ["workers", "inline", "samples", "hooks", "opening"])
def test_a_trainer_exits_cleanly_while_a_daemon_thread_reads(photos, way):
    assert run_trainer(exit_under_a_reading_thread, photos, way) == ""


def interrupt_the_unpacking_of_4_gib(folder):
    shard = Path(folder, "zeros.tar.gz")
    member = tarfile.TarInfo("0.jpg")
    member.size = 4 << 30
    zeros = gzip.compress(bytes(4 << 20), compresslevel=1)
    shard.write_bytes(gzip.compress(member.tobuf()) + zeros * 1024)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT]).start()
        loaderd.WebDataset(shard)


def test_ctrl_c_ends_the_opening_of_a_dataset(tmp_path):
    cache = tmp_path / "cache"
    run_trainer(interrupt_the_unpacking_of_4_gib, tmp_path, LOADERD_CACHE=str(cache))
    # The packed file's hash may be done by then. Of the unpacked copy, nothing is left.
    kept = [(file.suffix, size) for file in cache.glob("*") if (size := file.stat().st_size)]
    assert kept in ([], [(".index", 24)])
