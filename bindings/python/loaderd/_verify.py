"""Finds out whether a dataset gives the same samples however it is loaded."""

import importlib.util
import json
import subprocess
from collections.abc import Callable
from typing import Any

from loaderd._cli import PROGRAM
from loaderd._dataset import Dataset
from loaderd._description import to_count, to_json
from loaderd._errors import ArgumentError, Error
from loaderd._pixel_arrays import has_pixels_in_memory
from loaderd._verdict import Run, Verdict, write_title


def verify(
    dataset: Any,
    *,
    samples: int = 1024,
    epochs: int = 2,
    batch_size: int | None = None,
    num_workers: int = 3,
    seed: int = 0,
    collate_fn: Callable[[Any], Any] | None = None,
    worker_init_fn: Callable[[int], None] | None = None,
    multiprocessing_context: Any = None,
) -> Verdict:
    """Loads `samples` of each epoch under other worker counts and ranks, a resume and a kill.

    The result is true when all runs agree. Printed, it names the sample and field that differ.
    """
    counts = {"samples": samples, "epochs": epochs, "num_workers": num_workers}
    if batch_size is not None:
        counts["batch_size"] = batch_size
    for name, count in counts.items():
        if to_count(name, count) == 0:
            raise ArgumentError(f"{name} must be 1 or more")
    counts["seed"] = to_count("seed", seed)
    is_native = isinstance(dataset, Dataset) and not dataset.python_parts and collate_fn is None
    if is_native and not has_pixels_in_memory(dataset.description):
        return _verify_natively(dataset, counts)

    if importlib.util.find_spec("torch") is None:
        raise ArgumentError("verifying this dataset needs torch, unless it is native and in files")
    from loaderd.torch._verifying.verify import verify_python

    return verify_python(
        dataset,
        collate_fn=collate_fn,
        options={
            "worker_init_fn": worker_init_fn,
            "multiprocessing_context": multiprocessing_context,
        },
        **counts,
    )


def _verify_natively(dataset: Dataset, counts: dict[str, int]) -> Verdict:
    flags = [f"--{name.removeprefix('num_').replace('_', '-')}={n:d}" for name, n in counts.items()]
    command = subprocess.run(
        [str(PROGRAM), "verify", "/dev/stdin", "--json", *flags],
        input=to_json(dataset.description).encode(),
        capture_output=True,
    )
    if not command.stdout:
        complaint = command.stderr.decode(errors="replace").strip().removeprefix("loaderd: ")
        raise Error(complaint or f"loaderd verify ended with status {command.returncode}")
    result = json.loads(command.stdout)
    return Verdict(
        write_title(dataset, f"{result['samples']} of {len(dataset)}", result["epochs"]),
        tuple(Run(row.pop("run"), **row) for row in result["runs"]),
    )
