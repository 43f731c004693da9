"""The loader's processes, under kills, signals and unusual trainers."""

import gc
import hashlib
import itertools
import os
import random
import shutil
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import loaderd
from support.streams import plain_rows, rows, small_crops
from support.trainers import (
    all_processes,
    is_running,
    mapped_slots,
    run_trainer,
    start_trainer,
    wait_until,
)


@pytest.fixture(scope="module")
def data(photos):
    return small_crops(photos, 96)


def send(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def test_kills_at_random_moments_change_no_byte(data):
    def kill_at_random():
        choices = random.Random(1)
        while not done.wait(choices.uniform(0, 0.02)):
            pids = victims.copy()
            send(choices.sample(pids, min(1, len(pids))), signal.SIGKILL)
            victims.clear()

    calm = loaderd.Loader(data, 37, shuffle=True, num_workers=1)
    loader = loaderd.Loader(data, 6, shuffle=True, num_workers=3)
    victims, done = [], threading.Event()
    with calm, loader, ThreadPoolExecutor() as pool:
        killer = pool.submit(kill_at_random)
        try:
            while (
                min(loader.stats()[f"{kind}_restarts"] for kind in ("worker", "coordinator")) < 12
            ):
                batches = []
                for batch in loader:
                    batches.append(batch)
                    victims[:] = loader.stats()["processes"]
                assert rows(batches) == rows(calm)
                assert loader.epoch < 5000
        finally:
            done.set()
        killer.result()


def test_a_stopped_worker_is_replaced_after_the_timeout(data):
    with loaderd.Loader(data, 4, num_workers=1, prefetch=1, timeout=1) as loader:
        batches = iter(loader)
        send(all_processes(loader)[1:], signal.SIGSTOP)
        with pytest.raises(loaderd.WorkerError, match=r"\.jpg timed out.*timeout=1 "):
            rows(batches)
        start = 4 * loader.step
        assert rows(batches) == plain_rows(data)[start:]


def test_a_stopped_coordinator_is_replaced_after_the_timeout(data, capfd):
    with loaderd.Loader(data, 4, num_workers=2, prefetch=1, timeout=1) as loader:
        batches = iter(loader)
        delivered = rows([next(batches)])
        pids = all_processes(loader)
        send(pids[:1], signal.SIGSTOP)
        assert delivered + rows(batches) == plain_rows(data)
        assert loader.stats()["coordinator_restarts"] == 1
    assert "has not answered" in capfd.readouterr().err
    wait_until(lambda: not any(map(is_running, pids)))


def read_two_epochs_under_a_short_timeout(photos):
    data = small_crops(photos)
    loader = loaderd.Loader(data, 4, num_workers=2, prefetch=1, timeout=1)
    batches = iter(loader)
    delivered = rows([next(batches)])
    pids = all_processes(loader)
    send(pids[1:], signal.SIGSTOP)  # so that the suspension finds everyone waiting
    threading.Timer(0.1, os.killpg, [0, signal.SIGSTOP]).start()
    assert delivered + rows(batches) + rows(loader) == plain_rows(data, epochs=2)
    assert loader.stats()["processes"] == pids


def test_the_time_that_a_whole_job_is_suspended_is_no_stall(photos):
    with start_trainer(read_two_epochs_under_a_short_timeout, photos) as trainer:
        wait_until(lambda: psutil.Process(trainer.pid).status() == "stopped")
        time.sleep(2.5)
        os.killpg(trainer.pid, signal.SIGCONT)
        assert trainer.communicate(timeout=60) == ("", "")


def test_closing_ends_even_stopped_processes(data):
    with loaderd.Loader(data, 4, num_workers=2) as loader:
        batches = iter(loader)
        next(batches)
        pids = all_processes(loader)
        send(pids, signal.SIGSTOP)
    wait_until(lambda: not any(map(is_running, pids)))


def train_for_ever(photos):
    loader = loaderd.Loader(small_crops(photos), 4, num_workers=3)
    batches = iter(loader)
    pids = all_processes(loader)
    send(pids[-1:], signal.SIGSTOP)
    print(*pids, flush=True)
    while True:
        rows(batches)
        batches = iter(loader)


def test_nothing_outlives_a_killed_trainer(photos):
    with start_trainer(train_for_ever, photos) as trainer:
        pids = [int(pid) for pid in trainer.stdout.readline().split()]
        assert len(pids) == 4
        # Memory with no name goes with the last process that holds it.
        maps = Path(f"/proc/{trainer.pid}/maps").read_text().splitlines()
        shared = [line for line in maps if line.split()[1] == "rw-s"]
        assert shared and all("/memfd:loaderd-" in line for line in shared)
        trainer.kill()
        wait_until(lambda: not any(map(is_running, pids)), seconds=2)


def wait_for_the_group_to_be_signalled(photos, name):
    number = signal.Signals[name]
    signal.signal(number, signal.default_int_handler)
    data = small_crops(photos)
    loader = loaderd.Loader(data, 4, num_workers=2, prefetch=1)
    batches = iter(loader)
    delivered = rows([next(batches)])
    pids = all_processes(loader)
    send(pids, signal.SIGSTOP)
    wait_until(lambda: all(psutil.Process(pid).status() == "stopped" for pid in pids))
    loader.load_state_dict(loader.state_dict())  # drops what was ready, so the wait has no end
    batches = iter(loader)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.1, os.killpg, [0, number]).start()
        next(batches)
    assert loader.state_dict()["position"] == 4
    send(pids, signal.SIGCONT)
    assert delivered + rows(batches) == plain_rows(data)
    assert loader.stats()["processes"] == pids


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_to_the_group_interrupts_the_wait_and_harms_nothing(photos, name):
    assert run_trainer(wait_for_the_group_to_be_signalled, photos, name) == ""


def test_abandoned_iterators_leave_nothing_behind(data):
    def usage():
        return psutil.Process().num_fds(), len(psutil.Process().children()), mapped_slots()

    gc.collect()
    loader = loaderd.Loader(data, 4, num_workers=2)
    before = usage()
    for _ in range(10):
        next(iter(loader))
    assert usage() == before


def test_nobody_wakes_while_the_trainer_is_busy(data):
    def switches():
        return [process.num_ctx_switches() for process in processes]

    def stays_asleep():
        before = switches()
        time.sleep(0.25)
        return before == switches() and all(each.status() == "sleeping" for each in processes)

    with loaderd.Loader(data, 4, num_workers=2) as loader:
        batches = iter(loader)
        next(batches)
        processes = [psutil.Process(pid) for pid in all_processes(loader)]
        wait_until(stays_asleep)


def test_workers_hold_none_of_the_trainers_files(data, tmp_path):
    with open(tmp_path / "checkpoint", "w") as file, loaderd.Loader(data, 4) as loader:
        os.set_inheritable(file.fileno(), True)
        batches = iter(loader)
        for pid in all_processes(loader):
            assert file.name not in [each.path for each in psutil.Process(pid).open_files()]
        del batches


def test_several_loaders_run_at_once_in_a_busy_threaded_trainer(data):
    def churn():
        while not done.is_set():
            hashlib.sha256(bytes(1 << 20))
            data.sample(0)

    def load(seed):
        return rows(loaderd.Loader(data, 5, shuffle=True, seed=seed, num_workers=2))

    done = threading.Event()
    with ThreadPoolExecutor(6) as pool:
        churners = [pool.submit(churn) for _ in range(2)]
        try:
            streams = list(pool.map(load, range(8)))
        finally:
            done.set()
    assert [each.result() for each in churners] == [None, None]
    assert streams == [plain_rows(data, shuffle=True, seed=seed) for seed in range(8)]


def test_a_loader_outlives_the_thread_that_started_it(data):
    def start():
        loader = loaderd.Loader(data, 4, num_workers=2)
        return loader, iter(loader), all_processes(loader), threading.get_native_id()

    with ThreadPoolExecutor() as pool:
        loader, batches, pids, thread = pool.submit(start).result()
    wait_until(lambda: not Path(f"/proc/self/task/{thread}").exists())
    assert rows(batches) == plain_rows(data)
    assert loader.stats()["processes"] == pids


def fork_in_mid_pass(photos):
    data = small_crops(photos)
    expected = plain_rows(data)
    loader = loaderd.Loader(data, 4, num_workers=2)
    batches = iter(loader)
    pids = all_processes(loader)
    if (child := os.fork()) == 0:
        with pytest.raises(loaderd.ArgumentError, match="must open its own"):
            next(batches)
        assert rows(loaderd.Loader(data, 4, num_workers=1)) == expected
        return  # through every destructor and exit handler
    assert os.waitpid(child, 0)[1] == 0
    assert rows(batches) == expected
    assert loader.stats()["processes"] == pids


def lose_every_process_twice(photos):
    data = small_crops(photos)
    # With more batches made ahead, the run could end before it needed the victims.
    with loaderd.Loader(data, 4, num_workers=2, prefetch=2) as loader:
        batches = iter(loader)
        delivered = []
        for victims in [slice(1, None), slice(1)]:
            send(all_processes(loader)[victims], signal.SIGKILL)
            delivered += rows(itertools.islice(batches, 4))
        assert delivered + rows(batches) + rows(loader) == plain_rows(data, epochs=2)
        assert loader.stats()["coordinator_restarts"] == 1


def ignore_sigchld(photos):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    lose_every_process_twice(photos)


def close_standard_streams(photos):
    os.closerange(0, 3)
    data = small_crops(photos)
    batches = iter(loaderd.Loader(data, 4, num_workers=2))
    for stream in range(3):
        with pytest.raises(OSError, match="Bad file descriptor"):
            os.write(stream, b"a stray print")
    assert rows(batches) == plain_rows(data)
    lose_every_process_twice(photos)


@pytest.mark.parametrize("trainer", [fork_in_mid_pass, ignore_sigchld, close_standard_streams])
def test_an_unusual_trainer_gets_the_usual_stream(photos, trainer):
    run_trainer(trainer, photos)


def start_a_wrong_coordinator(message):
    with pytest.raises(loaderd.ResourceError, match=message):
        list(loaderd.Loader(loaderd.Range(3), num_workers=1))


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('shift; exec "$0.real" 0.0.0 "$@"', "not of the version that this process has loaded"),
        ("exit 127", "exited with code 127"),
        (None, "cannot start .*loaderd-coordinator: No such file"),
    ],
)
def test_a_broken_installation_is_named(script, message, tmp_path, monkeypatch):
    package = shutil.copytree(Path(loaderd.__file__).parent, tmp_path / "loaderd")
    program = package / "loaderd-coordinator"
    program.rename(f"{program}.real")
    if script:
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert "starting another" not in run_trainer(start_a_wrong_coordinator, message)
