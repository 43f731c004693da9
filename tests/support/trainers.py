"""Runs a function as a trainer of its own, whose limits and signals a test may change."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

TESTS = Path(__file__).resolve().parents[1]
# A shell's background job ignores SIGINT, and Python would leave it so.
CALL = (
    "import runpy, signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
    "runpy.run_path(sys.argv[1])[sys.argv[2]](*sys.argv[3:])"
)


@contextmanager
def start_trainer(function, *arguments, wrapper=(), **variables):
    """`function` is at the top level of its file, and gets its arguments as text."""
    path = os.pathsep.join([os.environ.get("PYTHONPATH", ""), str(TESTS)])
    place = [function.__code__.co_filename, function.__name__]
    with subprocess.Popen(
        [*wrapper, sys.executable, "-c", CALL, *place, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1", **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as trainer:
        try:
            yield trainer
        finally:
            if trainer.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(trainer.pid, signal.SIGKILL)


def run_trainer(function, *arguments, **options):
    """Returns what it wrote to stderr."""
    with start_trainer(function, *arguments, **options) as trainer:
        _, errors = trainer.communicate(timeout=120)
    assert trainer.returncode == 0, errors
    return errors


def torchrun(ranks, *command):
    """Returns what the ranks wrote to stdout."""
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    launcher += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    result = subprocess.run(
        [*launcher, *command], capture_output=True, text=True, cwd=TESTS, timeout=200
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.005)


def all_processes(loader):
    """The coordinator, then the workers, once all have started."""
    wait_until(lambda: len(loader.stats()["processes"]) > loader.stats()["num_workers"])
    return loader.stats()["processes"]


def mapped_slots():
    return Path("/proc/self/maps").read_text().count("memfd:loaderd-slot")
