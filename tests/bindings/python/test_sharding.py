import json
import os

import pytest

import loaderd
from support.streams import make_ranks, plain_rows, rows, small_crops
from support.trainers import run_trainer

LAUNCHERS = {
    "torchrun": ("RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"),
    "Open MPI": ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"),
    "MPI": ("PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"),
    "Slurm": ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"),
}
SBATCH = {"ENVIRONMENT": "BATCH", "SLURM_PROCID": 0, "SLURM_NTASKS": 4}


def indices_by_rank(length, world_size, **options):
    ranks = make_ranks(loaderd.Range(length), world_size, num_workers=0, **options)
    steps = [[batch["index"].tolist() for batch in loader] for loader in ranks]
    assert [len(loader) for loader in ranks] == [len(own) for own in steps]
    return steps


def test_a_short_last_step_is_split_evenly():
    assert indices_by_rank(14, 3, batch_size=3, pad=True) == [
        [[0, 1, 2], [9, 10]],
        [[3, 4, 5], [11, 12]],
        [[6, 7, 8], [13]],
    ]


def test_drop_last_drops_the_short_step_on_every_rank():
    assert indices_by_rank(7, 2, batch_size=2, drop_last=True) == [[[0, 1]], [[2, 3]]]


def test_evaluation_counts_each_sample_once():
    assert indices_by_rank(4, 3) == [[[0], [3]], [[1]], [[2]]]
    assert indices_by_rank(1, 2) == [[[0]], []]


def test_training_feeds_starved_ranks_a_marked_repeat_with_new_pixels(photos):
    ranks = make_ranks(small_crops(photos), 4, batch_size=3, shuffle=True, num_workers=0)
    passes = [list(loader) for loader in ranks]
    assert [len(own) for own in passes] == [4] * 4
    last = [own[-1] for own in passes]
    assert [batch["valid"].tolist() for batch in last] == [[True], [False], [False], [False]]
    assert len({batch["index"].item() for batch in last}) == 1
    assert len({batch["image"].tobytes() for batch in last}) == 4


@pytest.fixture
def rank_under(monkeypatch):
    def rank_and_world(variables, **options):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        stats = loaderd.Loader(loaderd.Range(9), **options).stats()
        return stats["rank"], stats["world_size"]

    return rank_and_world


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_launcher_is_followed_only_when_asked_and_never_overlooked(launcher, rank_under):
    variables = dict(zip(LAUNCHERS[launcher], [2, 3, 3], strict=True))
    assert rank_under(variables, distributed=True) == (2, 3)
    assert rank_under(variables, distributed=False) == (0, 1)
    assert rank_under(variables, rank=1, world_size=5) == (1, 5)
    with pytest.raises(loaderd.ArgumentError, match=f"^{launcher} started 3 ranks.*distributed="):
        rank_under(variables)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, (0, 1)),
        ({"RANK": "captain"}, (0, 1)),
        ({"SLURM_PROCID": 0, "SLURM_NTASKS": 4}, (0, 4)),
        (SBATCH, (0, 1)),
        ({**SBATCH, "SLURM_STEP_NUM_TASKS": 2}, (0, 2)),
        ({**SBATCH, "SLURM_STEP_NUM_TASKS": 2, "RANK": 5, "WORLD_SIZE": 8}, (5, 8)),
    ],
    ids=["alone", "unrelated", "tasks", "batch script", "srun", "torchrun under srun"],
)
def test_the_innermost_launcher_decides(variables, expected, rank_under):
    assert rank_under(variables, distributed=True) == expected


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"RANK": 2, "WORLD_SIZE": 2}, "RANK is 2, which is not below WORLD_SIZE"),
        ({"RANK": -1, "WORLD_SIZE": 2}, "RANK is '-1'"),
        ({"WORLD_SIZE": 2}, "WORLD_SIZE is set but RANK is not"),
    ],
)
def test_a_rank_that_cannot_be_told_is_an_error(variables, message, rank_under):
    with pytest.raises(loaderd.ArgumentError, match=message):
        rank_under(variables, distributed=True)


def tf_config(kind, index):
    cluster = {"worker": ["a:1", "b:1"], "chief": ["a:2"], "evaluator": ["c:1"]}
    return {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})}


def test_tensorflow_numbers_its_chief_and_then_its_workers(rank_under):
    assert rank_under(tf_config("chief", 0), distributed=True) == (0, 3)
    assert rank_under(tf_config("worker", 1), distributed=True) == (2, 3)
    assert rank_under(tf_config("evaluator", 0)) == (0, 1)
    assert rank_under({"TF_CONFIG": "{}"}) == (0, 1)
    with pytest.raises(loaderd.ArgumentError, match="^TF_CONFIG started 3 ranks"):
        rank_under(tf_config("worker", 0))
    with pytest.raises(loaderd.ArgumentError, match="^TF_CONFIG: task: index must be"):
        rank_under(tf_config("worker", 2), distributed=True)


def default_workers(**options):
    return loaderd.Loader(loaderd.Range(1), **options).stats()["num_workers"]


def test_local_ranks_share_the_cores(monkeypatch):
    for name, value in zip(LAUNCHERS["Slurm"], ["0", "2048", "1024(x2)"], strict=True):
        monkeypatch.setenv(name, value)
    assert default_workers(distributed=True) == 1


def load_on_one_core(photos):
    everywhere = os.sched_getaffinity(0)
    data = small_crops(photos)
    assert rows(loaderd.Loader(data, 8)) == plain_rows(data)
    assert os.sched_getaffinity(0) == everywhere
    os.sched_setaffinity(0, [min(everywhere)])
    assert default_workers() == 1
    assert rows(loaderd.Loader(data, 8, num_workers=2)) == plain_rows(data)


@pytest.mark.skipif(os.cpu_count() < 2, reason="needs two cores")
def test_workers_follow_the_affinity_and_a_narrow_one_is_announced(photos):
    (warning,) = run_trainer(load_on_one_core, photos).splitlines()
    assert "2 workers must share 1 of" in warning
