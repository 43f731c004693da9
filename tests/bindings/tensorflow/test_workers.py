import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import loaderd
from support.data import ROOT, write_photos

pytest.importorskip("tensorflow", reason="runs under `tools/dev tensorflow`")


def run(script, argument):
    path = os.pathsep.join([str(ROOT / "examples"), *sys.path])
    done = subprocess.run(
        [sys.executable, script, str(argument)],
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_each_index_arrives_once_in_the_loaders_own_batches():
    length = 45
    workers = list(map(json.loads, run(Path(__file__).with_name("distributed_worker.py"), length)))
    assert sorted(worker["rank"] for worker in workers) == [0, 1]
    for worker in workers:
        shard = {"rank": worker["rank"], "world_size": 2, "num_workers": 0}
        loader = loaderd.Loader(loaderd.Range(length), 4, True, **shard)
        assert worker["function"] == [[b["index"].tolist() for b in loader] for _ in range(2)]
    for way in ["function", "rebatched"]:
        for epoch in range(2):
            arrived = [i for worker in workers for batch in worker[way][epoch] for i in batch]
            assert sorted(arrived) == list(range(length))


def test_the_example_trains_one_model_on_every_photo_once(tmp_path):
    # The last step has one sample for two workers.
    lines = run(ROOT / "examples/keras_workers.py", write_photos(tmp_path, 33))
    first, second = ([line[9:] for line in lines if line.startswith(f"worker {n},")] for n in "01")
    assert first == second
    assert len(first) == 3
    assert all("33 samples, 33 different" in line for line in first)
    assert len({re.search(r"weights (\S+)", line)[1] for line in first}) == 3
