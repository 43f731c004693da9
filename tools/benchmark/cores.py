"""Times the CPU's training pipeline on 1, 2, 4 and more cores, beside torch's DataLoader.

tools/dev run python tools/benchmark/cores.py FOLDER
"""

import argparse
import contextlib
import dataclasses
import os
import statistics
import tempfile
from pathlib import Path

from compare import cpu_name
from peers import PEERS
from peers.process import PeerProcess
from workloads import CORES, WORKER_COUNTS, WORKLOADS, find_photos

LOADERS = ["loaderd", "loaderd-avx2", "torch-decode"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="any folder with JPEGs below it")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1, help="of each turn, after warming up")
    arguments = parser.parse_args()
    photos = find_photos(arguments.folder)
    if not photos:
        parser.error(f"there are no JPEGs below {arguments.folder}")
    print(f"Images a second on {CORES} cores of {cpu_name()}, with a worker for each core in use")
    print("| Cores |", " | ".join(PEERS[key].name for key in LOADERS), "|")
    with tempfile.TemporaryDirectory() as scratch, contextlib.ExitStack() as stack:
        job = WORKLOADS["train"].write(photos, Path(scratch))
        peers = [stack.enter_context(contextlib.closing(PeerProcess(key))) for key in LOADERS]
        for count in WORKER_COUNTS:
            turn = dataclasses.replace(job, workers=count, seconds=arguments.seconds)
            for peer in peers:
                peer.confine(sorted(os.sched_getaffinity(0))[:count])
            rounds = [[p.images_per_second(turn) for p in peers] for _ in range(arguments.rounds)]
            rates = (statistics.median(turns) for turns in zip(*rounds, strict=True))
            print(f"| {count} |", " | ".join(f"{rate:,.0f}" for rate in rates), "|", flush=True)


if __name__ == "__main__":
    main()
