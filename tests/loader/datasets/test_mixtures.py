import collections
import itertools

import numpy as np
import pytest
from torch.utils.data import Subset
from torchvision import datasets

import loaderd
from support.containers import batches, digest, write
from support.data import train_ops


def ranges(*sizes):
    return [loaderd.Range(size) for size in sizes]


def stream(dataset, epochs=1, batch_size=500, **options):
    """Rows of (source, index), over several epochs."""
    with loaderd.Loader(dataset, batch_size, num_workers=0, **options) as loader:
        steps = [batch for _ in range(epochs) for batch in loader]
    return np.concatenate([np.c_[b.get("source", 0 * b["index"]), b["index"]] for b in steps])


def worst_stretch(parts, weights):
    """The most by which any part misses its share in any stretch."""
    shares = np.divide(weights, np.sum(weights))
    leads = (np.cumsum(np.r_[0, (parts == part) - share]) for part, share in enumerate(shares))
    return max(np.ptp(lead) for lead in leads)


@pytest.mark.parametrize(
    "weights",
    [[1, 1], [0.7, 0.3], [1, 1, 1], [1000, 1, 0], [1, 1, 2, 3, 5, 8, 13, 21], [50] + [1] * 99],
    ids=str,
)
def test_every_stretch_has_each_parts_share(weights):
    data = loaderd.mix(ranges(*[10] * len(weights)), weights, length=3001)
    assert worst_stretch(stream(data, epochs=3)[:, 0], weights) < (2 if len(weights) == 2 else 5)


def test_each_part_is_used_up_in_a_fresh_order_across_epochs():
    sizes = [50, 17, 1]
    rows = stream(loaderd.mix(ranges(*sizes), [1, 3, 1], length=37), epochs=30)
    for source, size in enumerate(sizes):
        indices = rows[rows[:, 0] == source, 1]
        passes = indices[: len(indices) // size * size].reshape(-1, size)
        assert (np.sort(passes) == np.arange(size)).all()
        assert size == 1 or len(np.unique(passes, axis=0)) == len(passes) > 3


def test_the_order_of_parts_depends_on_the_seed_and_has_no_period():
    data = loaderd.mix(ranges(9, 9), [1, 1], length=2000)
    sources = stream(data)[:, 0]
    assert not np.array_equal(sources, stream(data, seed=1)[:, 0])
    assert 0.4 < sources[::2].mean() < 0.6  # as rank 0 of two sees it with batches of one
    assert np.array_equal(sources, stream(data, shuffle=True)[:, 0])


def test_a_far_position_is_reached_directly():
    data = loaderd.mix(ranges(10**12, 7), [3, 1], length=10**15)
    with loaderd.Loader(data, 400, num_workers=0) as loader:
        loader.load_state_dict({**loader.state_dict(), "epoch": 2**62, "position": 10**15 - 400})
        [batch] = loader
    assert abs(batch["source"].sum() - 100) < 2


def test_ranks_share_one_stream_and_resume_it():
    data = loaderd.mix(ranges(30, 11), [1, 2], length=120)
    whole = stream(data, epochs=2)
    shares = [stream(data, 2, 5, rank=rank, world_size=3).reshape(-1, 5, 2) for rank in range(3)]
    assert np.array_equal(np.stack(shares, axis=1).reshape(-1, 2), whole)
    with loaderd.Loader(data, 7, num_workers=2) as first, loaderd.Loader(data, 200) as second:
        list(first)
        list(itertools.islice(first, 3))
        second.load_state_dict(first.state_dict())
        [rest] = second
    assert np.array_equal(np.c_[rest["source"], rest["index"]], whole[141:])


def test_a_state_notices_other_weights():
    def loader(weights):
        return loaderd.Loader(loaderd.mix(ranges(5, 5), weights), num_workers=0)

    loader([2, 4]).load_state_dict(loader([1, 2]).state_dict())
    with pytest.raises(loaderd.StateError, match="the dataset changed"):
        loader([2, 1]).load_state_dict(loader([1, 2]).state_dict())


@pytest.fixture
def mixed_photos(photos):
    folder = loaderd.ImageFolder(photos, train_ops(16))
    return loaderd.mix([folder, loaderd.balance(folder, [1, 0, 5])], [1, 2], length=130)


def test_visits_count_an_epochs_repeats_and_each_is_augmented_anew(mixed_photos):
    with loaderd.Loader(mixed_photos, 130, seed=3, num_workers=0) as loader:
        for epoch in range(3):
            [batch] = loader
            visits = collections.Counter()
            for image, index, source in zip(
                *map(batch.get, ["image", "index", "source"]), strict=True
            ):
                sample = mixed_photos.sample(index, 3, epoch, visits[source, index], source=source)
                assert np.array_equal(sample["image"], image)
                visits[source, index] += 1
            assert max(visits.values()) > 3
            assert len(np.unique(batch["image"], axis=0)) == 130


def test_workers_change_nothing(mixed_photos):
    assert digest(mixed_photos, 9, num_workers=3) == digest(mixed_photos)


def test_a_balanced_part_keeps_its_shares(mixed_photos):
    [batch] = batches(mixed_photos, 130)
    assert worst_stretch(batch["label"][batch["source"] == 1], [1, 0, 5]) < 2
    assert mixed_photos.classes == ["class0", "class1", "class2"]


@pytest.mark.parametrize("weights", [None, np.arange(40) % 3])
def test_balance_gives_classes_their_shares_and_uses_each_up(weights):
    targets = np.random.default_rng(0).permutation(np.repeat(np.arange(40), np.arange(1, 41)))
    data = loaderd.balance(loaderd.Range(len(targets), targets), weights)
    indices = stream(data, epochs=4)[:, 1]
    assert len(indices) == 4 * len(targets)
    assert worst_stretch(targets[indices], np.ones(40) if weights is None else weights) < 5
    for label in range(1, 40, 3):
        own = indices[targets[indices] == label]
        assert sorted(own[: label + 1]) == np.flatnonzero(targets == label).tolist()


def test_equal_shares_leave_out_a_class_with_no_samples():
    data = loaderd.balance(loaderd.Range(4, [0, 0, 0, 10**12]), length=100)
    assert (stream(data)[:, 1] == 3).sum() == 50


def test_a_replacement_comes_from_the_same_part_and_class(samples, tmp_path):
    for name in ["a/0", "a/1", "a/2", "b/1", "b/2"]:
        write(tmp_path / f"{name}.jpg", samples[0][0])
    write(tmp_path / "b/0.jpg", b"broken")
    folder = loaderd.ImageFolder(tmp_path)
    data = loaderd.mix([folder, loaderd.balance(folder, [0, 1])], [0, 1], length=30)
    [batch] = batches(data, 30, on_error="replace", max_error_rate=0.9)
    assert set(zip(batch["source"], batch["index"], strict=True)) == {(1, 4), (1, 5)}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda _: loaderd.mix([], []), "one dataset or more"),
        (lambda _: loaderd.mix(ranges(1, 2), [1]), "2 numbers, one for each dataset"),
        (lambda _: loaderd.mix(ranges(1, 2), [1, -1]), "at least 0"),
        (lambda _: loaderd.mix(ranges(1, 2), [0, 0]), "above 0"),
        (lambda _: loaderd.mix(ranges(1, 0), [1, 1]), "dataset 1 is empty"),
        (lambda _: loaderd.mix([loaderd.mix(ranges(1), [1])], [1]), "is a mix too"),
        (lambda _: loaderd.mix(ranges(1), [1]).sample(0, source=1), "out of range"),
        (lambda _: loaderd.balance(loaderd.Range(3)), "needs a dataset with `targets`"),
        (lambda _: loaderd.balance(loaderd.Range(2, [0, -1])), "sample 1 has -1"),
        (lambda _: loaderd.balance(loaderd.Range(2, [0, 2]), [1, 1]), "3 numbers"),
        (lambda _: loaderd.balance(loaderd.Range(2, [0, 2]), [1, 1, 1]), "the label 1"),
        (lambda _: loaderd.Range(3, [0]), "a list of 3 labels"),
        (lambda folder: loaderd.mix([folder(), *ranges(1)], [1, 1]), "has the fields"),
        (lambda folder: loaderd.mix([folder(), folder(train_ops())], [1, 1]), "element types"),
    ],
)
def test_a_mixture_that_cannot_work_is_refused(make, message, photos):
    with pytest.raises(loaderd.Error, match=message):
        make(lambda *transform: loaderd.ImageFolder(photos, *transform))


@pytest.mark.parametrize(
    "make",
    [
        loaderd.ImageFolder,
        lambda root: loaderd.balance(loaderd.ImageFolder(root)),
        datasets.ImageFolder,
        lambda root: Subset(datasets.ImageFolder(root), [0]),
    ],
)
def test_parts_must_mean_the_same_by_a_label(make, samples, tmp_path):
    def part(*names):
        for name in names:
            write(tmp_path / "-".join(names) / name / "a.jpg", samples[0][0])
        return make(tmp_path / "-".join(names))

    parts = [part("bird", "cat"), part("bird", "dog")]
    with pytest.raises(loaderd.ArgumentError, match="label 1 is 'cat' in dataset 0, but 'dog'"):
        loaderd.mix(parts, [1, 1])
    assert loaderd.mix(parts, [1, 1], different_classes=True).classes == []
    assert len(loaderd.mix([part("bird"), parts[0]], [1, 1], length=5)) == 5


def test_parts_must_have_one_layout(photos):
    parts = [
        loaderd.ImageFolder(photos, train_ops(3, channels_last=last)) for last in (True, False)
    ]
    with pytest.raises(loaderd.ArgumentError, match="the same `channels_last`"):
        loaderd.mix(parts, [1, 1])
