"""A peer's process: for each job on standard input, prints a line with its images a second."""

import importlib
import importlib.metadata
import json
import os
import signal
import sys

from peers import PEERS
from peers.job import Job
from peers.timing import time_turn

# A peer that hangs ends itself, so that the others' results are not lost.
PATIENCE_SECONDS = 300


def main() -> None:
    peer = PEERS[sys.argv[1]]
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # peers print progress
    module = importlib.import_module(f"peers.{peer.module}")
    if peer.package == "loaderd":  # a staged build has no metadata
        version = importlib.import_module("loaderd").__version__
    else:
        version = importlib.metadata.version(peer.package)
    print(json.dumps(version), file=replies)
    prepared = set()
    for line in sys.stdin:
        job = Job(**json.loads(line))
        signal.alarm(PATIENCE_SECONDS + round(job.seconds))
        if hasattr(module, "prepare") and job.folder not in prepared:
            module.prepare(job)
            os.sync()
            prepared.add(job.folder)
        if hasattr(module, "batches"):
            print(time_turn(module.batches(job), job), file=replies)
        else:
            print(module.images_per_second(job), file=replies)
        signal.alarm(0)


if __name__ == "__main__":
    main()
