"""Nothing but the dataset, the pipeline, the seed and the epoch changes a byte."""

import json
import subprocess

import numpy as np
import pytest

import loaderd
from support import pinned
from support.data import eval_ops, train_ops
from support.streams import global_rows, make_ranks, plain_rows, row, rows, small_crops

ORDER = {"shuffle": True, "seed": 7}


@pytest.fixture(scope="module")
def data(photos):
    return small_crops(photos)


@pytest.fixture(scope="module")
def expected(data):
    return plain_rows(data, epochs=2, **ORDER)


def digest_of(data, epochs=1, **options):
    with loaderd.Loader(data, digest=True, **{"batch_size": 8, **ORDER, **options}) as loader:
        for _ in range(epochs):
            for _ in loader:
                pass
        return loader.digest


def test_an_epoch_is_every_sample_once_as_the_dataset_makes_it(data, expected):
    for epoch, own in enumerate([expected[:37], expected[37:]]):
        assert sorted(own) == [row(n, **data.sample(n, seed=7, epoch=epoch)) for n in range(37)]


def test_each_seed_and_epoch_has_its_own_order_and_pixels(data, expected):
    passes = [expected[:37], expected[37:], plain_rows(data, shuffle=True, seed=8)]
    assert len({tuple(index for index, _, _ in own) for own in passes}) == 3
    assert len({pixels for own in passes for _, pixels, _ in own}) == 3 * 37


@pytest.mark.parametrize("num_workers", [0, 1, 2, 3, 8])
@pytest.mark.parametrize(("batch_size", "prefetch"), [(1, 40), (5, 1), (16, None), (100, 2)])
def test_workers_batch_size_and_prefetch_change_nothing(
    data, expected, num_workers, batch_size, prefetch
):
    options = {"num_workers": num_workers, "prefetch": prefetch, **ORDER}
    with loaderd.Loader(data, batch_size, **options) as loader:
        assert rows(loader) + rows(loader) == expected


@pytest.mark.parametrize("world_size", [1, 2, 3, 4, 5])
@pytest.mark.parametrize("batch_size", [1, 3, 7])
def test_ranks_share_the_same_stream_and_their_digests_add_up(
    data, expected, world_size, batch_size
):
    ranks = make_ranks(data, world_size, batch_size=batch_size, num_workers=1, digest=True, **ORDER)
    assert global_rows(ranks) + global_rows(ranks) == expected
    assert sum(loader.digest for loader in ranks) == digest_of(data, epochs=2, num_workers=0)


def simd_targets(monkeypatch):
    monkeypatch.setenv("LOADERD_SIMD", "?")
    with pytest.raises(loaderd.ArgumentError, match="available here are") as refusal:
        loaderd.Range(1)
    return str(refusal.value).split(" are ")[-1].split(", ")


def test_every_simd_target_gives_the_same_bytes(photos, monkeypatch):
    def streams():
        pipelines = [train_ops(), eval_ops(64, dtype="float16", channels_last=True)]
        loaders = [loaderd.Loader(loaderd.ImageFolder(photos, ops), 8) for ops in pipelines]
        return [rows(loader) for loader in loaders], loaders[0].stats()["simd"]

    expected, _ = streams()
    for target in reversed(simd_targets(monkeypatch)):  # ends on the default one
        monkeypatch.setenv("LOADERD_SIMD", target)
        assert streams() == (expected, target)


def test_the_command_line_gives_the_same_digest(photos):
    flags = ["--json", "--seed", "7", "--epochs", "2", "--workers", "3", "--batch-size", "5"]
    flags += ["--seconds", "0"]
    report = json.loads(subprocess.check_output(["loaderd-cli", "bench", photos, *flags]))
    assert int(report["digest"], 16) == digest_of(loaderd.ImageFolder(photos, train_ops()), 2)


def test_the_digest_tells_pixels_and_orders_apart(photos, data):
    centred = loaderd.ImageFolder(photos, eval_ops(32))
    digests = [digest_of(data), digest_of(centred), digest_of(centred, shuffle=False)]
    assert len({*digests, digest_of(data, epochs=2), 0}) == 5


# A change in one of these changes every user's results, so the changelog must announce it.
def test_the_stream_is_pinned(tmp_path):
    data = loaderd.ImageFolder(pinned.describe(tmp_path)["root"], train_ops())
    assert digest_of(data, epochs=2) == pinned.DIGEST


def test_the_stream_of_real_photos_is_pinned(imagenet):
    assert digest_of(loaderd.ImageFolder(imagenet, train_ops())) == 0xA8BF193AAA1C72B7


def test_the_shuffle_reaches_across_the_whole_dataset():
    with loaderd.Loader(loaderd.Range(10**6), 10_000, shuffle=True) as loader:
        tenths = np.bincount(next(iter(loader))["index"] // 10**5, minlength=10)
    assert np.abs(tenths - 1000).max() < 150
