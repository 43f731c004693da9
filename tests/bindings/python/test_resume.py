"""Epochs and saved states."""

import itertools
import json
import shutil

import pytest

import loaderd
from support.streams import global_rows, make_ranks, plain_rows, rows, small_crops

ORDER = {"shuffle": True, "seed": 7}


@pytest.fixture(scope="module")
def data(photos):
    return small_crops(photos, 8)


@pytest.fixture(scope="module")
def epochs(data):
    stream = plain_rows(data, epochs=4, **ORDER)
    return [stream[start : start + 37] for start in range(0, len(stream), 37)]


@pytest.fixture
def loader(data):
    with loaderd.Loader(data, 8, num_workers=2, **ORDER) as loader:
        yield loader


def test_a_state_of_any_step_resumes_under_any_layout(data, epochs):
    stream = sum(epochs[:3], [])
    savers = make_ranks(data, 2, batch_size=3, num_workers=2, **ORDER)
    layouts = itertools.cycle([(0, 1, 1), (1, 5, 3), (3, 16, 1), (2, 2, 4), (1, 50, 2)])
    delivered = 0
    for _ in range(2):
        for step in zip(*savers, strict=True):
            delivered += len(rows(step))
            state, other = (saver.state_dict() for saver in savers)
            assert state == other
            num_workers, batch_size, world_size = next(layouts)
            options = {"batch_size": batch_size, "num_workers": num_workers, "shuffle": True}
            ranks = make_ranks(data, world_size, **options)
            for loader in ranks:
                loader.load_state_dict(json.loads(json.dumps(state)))
            rest = [each for _ in range(ranks[0].epoch, 3) for each in global_rows(ranks)]
            assert rest == stream[delivered:]
    assert delivered == 2 * 37


def test_a_chain_of_resumes_is_one_unbroken_run(data, epochs):
    stream, state = [], loaderd.Loader(data, **ORDER).state_dict()
    for batch_size in itertools.cycle([4, 9, 1]):
        with loaderd.Loader(data, batch_size, True, num_workers=batch_size % 4) as loader:
            loader.load_state_dict(state)
            assert loader.state_dict() == state
            if loader.epoch == 2:
                break
            stream += rows(itertools.islice(loader, 2))
            state = loader.state_dict()
    assert stream == epochs[0] + epochs[1]


def test_a_state_is_small_and_follows_moved_data(photos, loader, epochs, tmp_path):
    next(iter(loader))
    assert len(json.dumps(loader.state_dict())) < 1024
    moved = loaderd.Loader(small_crops(shutil.copytree(photos, tmp_path / "moved"), 8), 5, True)
    moved.load_state_dict(loader.state_dict())
    assert rows(moved) == epochs[0][8:]


@pytest.mark.parametrize("changed", ["dataset", "pipeline", "order"])
def test_a_mismatch_says_what_changed_and_can_be_overridden(photos, loader, changed):
    next(iter(loader))
    classes = ["class0", "class2", "class1"] if changed == "dataset" else None
    ops = small_crops(photos, 9 if changed == "pipeline" else 8).description["transform"]
    other = loaderd.Loader(loaderd.ImageFolder(photos, ops, classes), shuffle=changed != "order")
    with pytest.raises(
        loaderd.StateError, match=rf"^the {changed}( \(.*\))? changed.*strict=False"
    ):
        other.load_state_dict(loader.state_dict())
    assert len(rows(other)) == 37
    other.load_state_dict(loader.state_dict(), strict=False)
    assert len(rows(other)) == 37 - 8


@pytest.mark.parametrize(
    ("key", "value"), [("version", 2), ("position", -1), ("epoch", "1"), ("seed", None)]
)
def test_a_damaged_or_newer_state_is_refused(loader, key, value):
    with pytest.raises(loaderd.StateError, match=key):
        loader.load_state_dict({**loader.state_dict(), key: value})


def test_a_state_can_be_loaded_in_mid_pass(loader, epochs):
    batches = iter(loader)
    next(batches)
    state = loader.state_dict()
    next(batches)
    loader.load_state_dict(state)
    with pytest.raises(loaderd.ArgumentError, match="out of date"):
        next(batches)
    assert rows(loader) == epochs[0][8:]


def test_epoch_and_step_follow_what_is_delivered(loader):
    assert len(loader) == 5
    for epoch in range(2):
        assert (loader.epoch, loader.step) == (epoch, 0)
        assert [(loader.epoch, loader.step) for _ in loader] == [(epoch, n + 1) for n in range(5)]


def test_an_iterator_that_delivered_nothing_costs_no_epoch(loader, epochs):
    iter(loader)
    assert rows(loader) == epochs[0]


def test_no_batch_of_an_abandoned_pass_reaches_the_next(loader, epochs):
    abandoned = iter(loader)
    next(abandoned)
    assert rows(loader) == epochs[1]


def test_set_epoch_overrides_what_was_prefetched(loader, epochs):
    for epoch in [2, 0, 0, 1, 3]:
        loader.set_epoch(epoch)
        assert rows(loader) == epochs[epoch]


@pytest.mark.parametrize(("epoch", "start"), [(0, 8), (1, 0)])
def test_set_epoch_keeps_a_loaded_position_of_that_epoch(loader, epochs, epoch, start):
    next(iter(loader))
    loader.load_state_dict(loader.state_dict())
    loader.set_epoch(epoch)
    assert rows(loader) == epochs[epoch][start:]


def test_one_ranks_peek_cannot_put_it_out_of_step(data, epochs):
    ranks = make_ranks(data, 2, batch_size=4, num_workers=0, **ORDER)
    next(iter(ranks[0]))
    with pytest.raises(loaderd.ArgumentError, match="set_epoch"):
        iter(ranks[0])
    ranks[0].set_epoch(0)
    assert global_rows(ranks) == epochs[0]
