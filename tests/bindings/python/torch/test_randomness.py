import hashlib
import pickle
import random

import numpy as np
import pytest
import torch
from torch.utils.data import ConcatDataset, Subset

import loaderd
from loaderd.torch import DataLoader
from support.torch_data import Draws, Function, Sentences, pad_sentences, plain, table
from support.trainers import run_trainer


def two_epochs(dataset, **options):
    loader = DataLoader(dataset, **{"batch_size": 4, "shuffle": True, "seed": 5, **options})
    return table(loader) + table(loader)


@pytest.mark.parametrize(
    "options",
    [
        {"num_workers": 1},
        {"num_workers": 3, "batch_size": 5, "prefetch_factor": 1},
        {"num_workers": 2, "persistent_workers": True},
        {"num_workers": 2, "multiprocessing_context": "spawn", "persistent_workers": True},
    ],
)
def test_samples_do_not_depend_on_the_workers(options):
    assert two_epochs(Draws(), **options) == two_epochs(Draws())


def test_no_draw_repeats_across_samples_epochs_seeds_or_generators():
    rows = two_epochs(Draws()) + two_epochs(Draws(), seed=6)
    draws = [draw for row in rows for draw in row[1:]]
    assert len(set(draws)) == len(draws) == 4 * 24 * 11


def test_the_stream_of_python_datasets_is_pinned():
    rows = two_epochs(Draws())
    # The uniform draws only: normal ones depend on each library's own method.
    uniform = [[row[column] for column in (0, 1, 3, 5, 7, 8, 10, 11)] for row in rows]
    assert hashlib.sha256(repr(uniform).encode()).hexdigest()[:16] == "1dfd3ca0df5212fa"


def test_draws_are_uniform_and_independent_of_the_neighbouring_sample():
    from scipy import stats

    rows = np.array(table(DataLoader(Draws(2000), batch_size=100, seed=1)))
    for column in (1, 3, 5, 7, 8, 10, 11):
        assert stats.kstest(rows[:, column], "uniform").pvalue > 1e-4
        assert abs(np.corrcoef(rows[1:, column], rows[:-1, column])[0, 1]) < 0.09


def test_the_trainers_generators_do_not_depend_on_the_workers():
    def trainer_draws(workers):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)
        sampler = torch.utils.data.RandomSampler(range(24))
        loader = DataLoader(Draws(), batch_size=4, sampler=sampler, num_workers=workers)
        return [
            (random.gauss(0, 1), np.random.randn(), torch.randn(1).item(), table([batch]))
            for _ in range(2)
            for batch in loader
        ]

    assert trainer_draws(0) == trainer_draws(1) == trainer_draws(3)


def test_torchs_seed_governs_the_loaders():
    def rows(seed, **options):
        torch.manual_seed(seed)
        return table(DataLoader(Draws(), shuffle=True, **options))

    assert rows(1) == rows(1) != rows(2)
    assert rows(1, generator=torch.Generator().manual_seed(3)) == rows(
        2, generator=torch.Generator().manual_seed(3)
    )


def write_sentences(path):
    runs = [
        plain(
            list(DataLoader(Sentences(), 4, True, collate_fn=pad_sentences, seed=2, num_workers=n))
        )
        for n in (0, 1, 3)
    ]
    with open(path, "wb") as file:
        pickle.dump(runs, file)


def test_ragged_dicts_do_not_depend_on_workers_or_threads(tmp_path):
    runs = []
    for threads in ("1", "4"):
        run_trainer(write_sentences, tmp_path / threads, OMP_NUM_THREADS=threads)
        runs += pickle.loads((tmp_path / threads).read_bytes())
    assert len(runs) == 6 and len(runs[0]) == 8
    assert all(run == runs[0] for run in runs)


@pytest.mark.parametrize("workers", [0, 2])
def test_any_key_picks_a_stream_and_a_repeat_gets_another(workers):
    keys = ["a", ("a", 1), 3, "a", frozenset("xyz"), 3, -1, 2**70]
    rows = table(DataLoader(Draws(), sampler=keys, batch_size=3, seed=0, num_workers=workers))
    assert len({row[1] for row in rows}) == len(keys)
    alone = [table(DataLoader(Draws(), sampler=[key], seed=0))[0] for key in keys]
    assert [row == first for row, first in zip(rows, alone, strict=True)] == [
        key not in keys[:place] for place, key in enumerate(keys)
    ]


def write_key_draws(path):
    loader = DataLoader(Draws(), sampler=["a", frozenset("xyz"), ("b", 2.5)], seed=0)
    with open(path, "w") as file:
        print(table(loader), file=file)


def test_keys_do_not_use_pythons_hash(tmp_path):
    write_key_draws(tmp_path / "here")
    run_trainer(write_key_draws, tmp_path / "there", PYTHONHASHSEED="123")
    assert (tmp_path / "here").read_text() == (tmp_path / "there").read_text()


def test_wrappers_keep_seeding_by_sample():
    dataset = Subset(ConcatDataset([Draws(10), Subset(Draws(), range(3, 13))]), range(2, 18))
    assert two_epochs(dataset, batch_size=3) == two_epochs(dataset, batch_size=8, num_workers=2)


class WholeBatches(Draws):
    def __getitems__(self, indices):
        return [self[index] for index in indices]


def test_getitems_is_seeded_by_batch():
    rows = two_epochs(WholeBatches())
    assert rows == two_epochs(WholeBatches(), num_workers=2)
    assert len({row[1] for row in rows}) == len(rows)


def test_albumentations_is_seeded_by_sample(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    import albumentations

    transform = albumentations.Compose(
        [albumentations.RandomCrop(8, 8), albumentations.GaussNoise(p=1)], seed=7
    )
    image = np.arange(64 * 64 * 3, dtype=np.uint8).reshape(64, 64, 3)
    dataset = Function(lambda _: transform(image=image)["image"].ravel())
    rows = two_epochs(dataset)
    assert rows == two_epochs(dataset, num_workers=3)
    assert len(set(rows)) == len(rows)


def test_ranks_that_share_an_index_augment_it_differently():
    from timm.data.distributed_sampler import RepeatAugSampler

    rows = []
    for rank in range(3):
        sampler = RepeatAugSampler(Draws(), 3, rank, selected_round=0)
        rows += table(DataLoader(Draws(), 4, sampler=sampler, seed=0))
    assert len({row[0] for row in rows}) * 3 == len(rows) == len({row[1] for row in rows})


def test_python_datasets_can_be_mixed():
    mixture = loaderd.mix([Draws(5), Draws(40)], [3, 1], length=40)
    loader = DataLoader(mixture, batch_size=8, seed=1)
    sources = [int(source) for _ in loader for source in loader.batch_info["source"]]
    assert sources.count(0) == 30
    rows = two_epochs(mixture)
    assert rows == two_epochs(mixture, num_workers=2, batch_size=3)
    assert len({row[1] for row in rows}) == len(rows)


def test_python_datasets_can_be_balanced():
    dataset = Draws(40)
    dataset.targets = [0] * 36 + [1] * 4
    rows = two_epochs(loaderd.balance(dataset), num_workers=2)
    assert sum(row[0] >= 36 for row in rows) == 40
