"""`loaderd bench`, which keeps its own time."""

import json
import subprocess
from pathlib import Path

import loaderd
from peers.job import Job
from peers.loaderd_python import make_dataset


def images_per_second(job: Job) -> float:
    command = [
        Path(loaderd.__file__).with_name("loaderd-cli"),
        "bench",
        json.dumps(make_dataset(job).description),
        "--shuffle" if job.train else "--no-shuffle",
        f"--batch-size={job.batch_size}",
        f"--workers={job.workers}",
        f"--seconds={job.seconds}",
        "--no-digest",
        "--json",
    ]
    return json.loads(subprocess.check_output(command))["samples_per_second"]
