"""`subset` and `concat`, and torch's wrappers that become them."""

import pickle
import shutil

import numpy as np
import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader
from support.containers import batches, digest
from support.data import train_ops

INDICES = [30, 2, 2, -1, 17, 5]


@pytest.fixture(scope="module")
def whole(photos):
    return loaderd.ImageFolder(photos, train_ops(16))


def listed(whole, indices):
    paths = [whole.explain(index % len(whole))["source"] for index in indices]
    return loaderd.ImageList(paths, [whole.targets[index] for index in indices], train_ops(16))


@pytest.mark.parametrize("form", [list, tuple, np.array, torch.tensor, iter])
def test_a_subset_is_a_list_of_its_files(whole, form):
    subset, expected = whole.subset(form(INDICES)), listed(whole, INDICES)
    assert digest(subset, 4, 2, shuffle=True) == digest(expected, 4, shuffle=True)
    assert (subset.targets, subset.classes) == (expected.targets, whole.classes)
    assert subset.explain(0)["source"] == whole.explain(30)["source"]
    assert not np.array_equal(subset.sample(1)["image"], subset.sample(2)["image"])


def test_they_nest_and_go_into_mixtures(whole):
    parts = [whole.subset(INDICES), whole.subset([]), whole]
    nested = loaderd.concat(parts).subset([6, 0, 5, 42])
    expected = listed(whole, [0, 30, 5, 36])
    assert digest(pickle.loads(pickle.dumps(nested)), 3, 2) == digest(expected, 3)
    assert digest(loaderd.balance(nested)) == digest(loaderd.balance(expected))
    assert digest(loaderd.mix([nested, whole], [1, 2])) == digest(
        loaderd.mix([expected, whole], [1, 2])
    )
    assert digest(loaderd.Dataset.from_description(nested.description)) == digest(expected)


def test_a_subset_keeps_the_files_that_the_whole_had(photos, tmp_path):
    root = shutil.copytree(photos, tmp_path / "photos")
    whole = loaderd.ImageFolder(root, train_ops(16))
    first = whole.explain(0)["source"]
    shutil.copy(first, f"{first.rpartition('/')[0]}/!new.jpg")
    assert whole.subset([0]).explain(0)["source"] == first
    both = whole + loaderd.ImageFolder(root, train_ops(16))
    assert len(both) == 37 + 38 and both.explain(0)["source"] == first
    assert both.explain(37)["source"].endswith("!new.jpg")


def test_concat_nests_deeply(whole):
    nested = whole.subset([0])
    for index in range(28):
        nested += whole.subset([index])
    assert nested.targets == [0, *whole.targets[:28]] and nested.classes == whole.classes


def test_a_bad_sample_is_replaced_from_the_subset(photos, tmp_path):
    whole = loaderd.ImageFolder(shutil.copytree(photos, tmp_path / "photos"), ops.CenterCrop(8))
    with open(whole.explain(3)["source"], "wb"):
        pass
    (batch,) = batches(whole.subset([3, 20]), on_error="replace", max_error_rate=1)
    assert np.array_equal(batch["image"][0], whole.sample(20)["image"])


def test_a_state_is_of_one_subset(whole):
    state = loaderd.Loader(whole.subset([1, 2])).state_dict()
    with pytest.raises(loaderd.StateError, match="the dataset changed"):
        loaderd.Loader(whole.subset([1, 3])).load_state_dict(state)


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda data: data.subset([37]), "from -37 to 36"),
        (lambda data: data.subset([True, False]), "indices"),
        (lambda data: loaderd.balance(data).subset([0]), "cannot take a mixture"),
        (lambda data: loaderd.concat([loaderd.mix([data], [1])]), "cannot take a mixture"),
        (lambda data: loaderd.concat([data, range(3)]), "use torch's Subset or ConcatDataset"),
        (lambda data: loaderd.concat([data, loaderd.Range(3)]), "concat: dataset 0 has the fields"),
    ],
)
def test_what_cannot_be_is_refused(whole, make, message):
    with pytest.raises(loaderd.ArgumentError, match=message):
        make(whole)


def test_concat_refuses_labels_that_mean_different_things(whole, photos):
    other = loaderd.ImageFolder(photos, train_ops(16), whole.classes[::-1])
    with pytest.raises(loaderd.ArgumentError, match="concat: the label 0"):
        loaderd.concat([whole, other])
    assert len(next(iter(DataLoader(stock.ConcatDataset([whole, other]), 74)))[1]) == 74


def assert_same(batches, expected):
    for ours, theirs in zip(batches, expected, strict=True):
        assert all(torch.equal(*pair) for pair in zip(ours, theirs, strict=True))


def through_python(batch):
    return stock.default_collate(batch)


@pytest.mark.parametrize("num_workers", [0, 2])
def test_torchs_wrappers_stay_native(whole, num_workers):
    train, rest = stock.random_split(whole, [30, 7], torch.Generator().manual_seed(1))
    wrapped = stock.Subset(rest + train, torch.arange(3, 20))
    expected = whole.subset((rest.indices + train.indices)[3:20])
    options = {"shuffle": True, "seed": 2, "batch_transform": ops.MixUp()}
    with DataLoader(wrapped, 4, num_workers=num_workers, **options) as loader:
        assert_same(loader, DataLoader(expected, 4, **options))
        assert loader.dataset is wrapped
        assert len(list(pickle.loads(pickle.dumps(loader)))) == 5


def test_they_give_torchs_batches(photos):
    plain = loaderd.ImageFolder(photos, ops.CenterCrop(16))
    wrapped = stock.Subset(plain, INDICES) + plain
    sampler = [41, 0, 3, -1, 8]
    assert_same(DataLoader(wrapped, 5), stock.DataLoader(wrapped, 5))
    assert_same(
        DataLoader(wrapped, 2, sampler=sampler), stock.DataLoader(wrapped, 2, None, sampler)
    )


@pytest.mark.parametrize("form", [list, np.array])
def test_indices_may_change_between_passes(whole, form, tmp_path):
    subset = stock.Subset(whole, form([0, 1]))
    options = {"num_workers": 2, "persistent_workers": True, "digest_log": tmp_path / "log"}
    with DataLoader(subset, 8, **options) as loader:

        def labels():
            return [label for _, batch in loader for label in batch.tolist()]

        assert labels() == [0, 0]
        subset.indices[1] = 36
        assert labels() == [0, 2]
        subset.indices = [36] * 9
        assert len(loader) == 2 and labels() == [2] * 9


def test_a_subclass_keeps_its_own_samples(whole):
    class Relabelled(stock.Subset):
        def __getitem__(self, index):
            return self.dataset[self.indices[index]][0], 99

        def __getitems__(self, indices):
            return [self[index] for index in indices]

    assert next(iter(DataLoader(Relabelled(whole, [0]))))[1].tolist() == [99]


def test_a_state_from_when_python_made_the_samples_goes_on(whole):
    def open_loader(indices, **options):
        return DataLoader(stock.Subset(whole, indices), 4, True, seed=3, **options)

    before = open_loader(range(0, 36, 3), collate_fn=through_python)
    passing = iter(before)
    next(passing)
    state = before.state_dict()
    after = open_loader(range(0, 36, 3))
    after.load_state_dict(state)
    assert [b[1].tolist() for b in after] == [b[1].tolist() for b in passing]
    assert after.state_dict() == before.state_dict()
    for indices in (range(1, 37, 3), range(5)):
        with pytest.raises(loaderd.StateError):
            open_loader(indices).load_state_dict(state)


def test_a_split_of_clouds_is_batched_as_the_whole_is(tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.ones((5, 3), "f4"))
    clouds = loaderd.PointClouds(tmp_path)
    assert_same(DataLoader(stock.Subset(clouds, [0, 1]), 2), DataLoader(clouds, 2))


def test_batch_ops_say_why_a_wrapper_is_not_native(whole):
    with pytest.raises(loaderd.ArgumentError, match="from -37 to 36, not 99"):
        DataLoader(stock.Subset(whole, [1, 99]), 2, batch_transform=ops.MixUp())
