import gc
import os
import resource
import signal

import psutil
import pytest
import torch

import loaderd
from loaderd.torch import DataLoader
from support.torch_data import Draws, Function, Stream, kill_a_worker, table
from support.trainers import all_processes, is_running, run_trainer, start_trainer, wait_until


def keep_ten_thousand_batches():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    # Every hundredth is large enough to be lent from its slot.
    dataset = Function(lambda index: torch.full((8 if index % 100 else 20_000,), index), 10_000)
    kept = list(DataLoader(dataset, num_workers=2))
    assert [(int(batch.min()), int(batch.max())) for batch in kept] == [
        (index, index) for index in range(10_000)
    ]


def test_kept_batches_hold_no_descriptors_and_are_never_overwritten():
    assert run_trainer(keep_ten_thousand_batches) == ""


def test_breaking_out_of_a_loop_leaves_nothing_running():
    loader = DataLoader(Draws(), num_workers=2)
    for _ in loader:
        processes = all_processes(loader)
        break
    assert not any(map(psutil.pid_exists, processes))


def test_dropping_a_loader_ends_its_persistent_workers():
    loader = DataLoader(Draws(), shuffle=True, num_workers=2, persistent_workers=True)
    list(loader)
    processes = all_processes(loader)
    gc.disable()
    try:
        del loader
        assert not any(map(psutil.pid_exists, processes))
    finally:
        gc.enable()


def wait_in_a_loop():
    loader = DataLoader(Draws(), num_workers=2)
    for _ in loader:
        print(*all_processes(loader), flush=True)
        signal.pause()


def test_killing_the_trainer_ends_the_workers():
    with start_trainer(wait_in_a_loop) as trainer:
        processes = [int(pid) for pid in trainer.stdout.readline().split()]
        assert len(processes) == 3
        trainer.kill()
        wait_until(lambda: not any(map(is_running, processes)))


def test_an_iterable_survives_killed_workers():
    def batches(kills):
        loader = DataLoader(Stream(200, draws=True), 4, num_workers=2, seed=0)
        rows = []
        for step, batch in enumerate(loader):
            rows.append(batch.tolist())
            if kills and step % 10 == 3:
                kill_a_worker(loader)
        assert (loader.stats()["worker_restarts"] > 0) == kills
        return rows

    assert batches(True) == batches(False)


def test_a_sample_that_always_kills_its_worker_is_named():
    dataset = Function(lambda index: os._exit(1) if index == 7 else index)
    with pytest.raises(loaderd.WorkerError, match="7"):
        list(DataLoader(dataset, 2, num_workers=2))


def test_a_killed_coordinator_is_an_error_and_the_state_goes_on():
    loader = DataLoader(Draws(200), 2, num_workers=2, seed=0)
    batches = []
    with pytest.raises(loaderd.WorkerError, match="coordinator"):
        for batch in loader:
            batches.append(batch)
            if len(batches) == 1:
                os.kill(all_processes(loader)[0], signal.SIGKILL)
    loader.load_state_dict(loader.state_dict())
    assert table([*batches, *loader]) == table(DataLoader(Draws(200), 2, seed=0))
