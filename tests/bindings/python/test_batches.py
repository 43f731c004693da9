"""What a batch is, and how long it lasts."""

import gc
import multiprocessing

import numpy as np
import pytest

import loaderd
from support.streams import plain_rows, rows, small_crops
from support.trainers import mapped_slots, run_trainer


@pytest.fixture(scope="module")
def data(photos):
    return small_crops(photos, 96)


def test_a_batch_is_writable_arrays_with_its_images_in_shared_memory(data):
    gc.collect()
    before = mapped_slots()
    with loaderd.Loader(data, 4) as loader:
        batch = next(iter(loader))
    assert {name: (array.dtype, array.shape) for name, array in batch.items()} == {
        "image": (np.float32, (4, 3, 96, 96)),
        "label": (np.int64, (4,)),
        "index": (np.int64, (4,)),
        "valid": (np.bool_, (4,)),
    }
    assert all(array.flags.writeable and array.flags.c_contiguous for array in batch.values())
    assert mapped_slots() == before + 1
    del batch
    assert mapped_slots() == before


@pytest.mark.parametrize("num_workers", [0, 2])
def test_kept_batches_are_never_overwritten(data, num_workers):
    with loaderd.Loader(data, 2, num_workers=num_workers) as loader:
        kept = [batch for _ in range(2) for batch in loader]
    del loader
    assert rows(kept) == plain_rows(data, epochs=2)


def test_a_view_keeps_its_batch(data):
    with loaderd.Loader(data, 2) as loader:
        corners = [batch["image"][1, :, :2] for batch in loader if len(batch["index"]) == 2]
    for number, corner in enumerate(corners):
        assert np.array_equal(corner, data.sample(2 * number + 1)["image"][:, :2])


def test_kept_labels_keep_no_images(data):
    gc.collect()
    before = mapped_slots()
    with loaderd.Loader(data, 4, prefetch=2) as loader:
        labels = [batch["label"] for batch in loader]
        assert mapped_slots() - before <= 2 + 2  # and the batch in hand, and the one after it
    assert mapped_slots() == before
    assert np.concatenate(labels).tolist() == data.targets


def hand_a_batch_to_a_forked_child(photos):
    def check_later(batch):
        parent_went_on.wait()
        assert rows([batch]) == expected[:2]

    data = small_crops(photos, 96)
    expected = plain_rows(data)
    context = multiprocessing.get_context("fork")
    parent_went_on = context.Event()
    batches = iter(loaderd.Loader(data, 2))
    child = context.Process(target=check_later, args=(next(batches),), daemon=True)
    child.start()
    assert rows(batches) == expected[2:]
    parent_went_on.set()
    child.join()
    assert child.exitcode == 0


def test_a_forked_child_keeps_a_batch_that_its_parent_dropped(photos):
    run_trainer(hand_a_batch_to_a_forked_child, photos)


def test_images_of_any_size_come_one_at_a_time(photos):
    data = loaderd.ImageFolder(photos)
    with loaderd.Loader(data, num_workers=2) as loader:
        for index, batch in enumerate(list(loader)):
            assert np.array_equal(batch["image"][0], data.sample(index)["image"])


def test_a_closed_loader_still_tells_its_state(data):
    with loaderd.Loader(data, 4) as loader:
        next(iter(loader))
    assert loader.state_dict()["position"] == loader.stats()["samples"] == 4
    with pytest.raises(loaderd.ArgumentError, match="closed"):
        iter(loader)


def test_a_change_of_folder_does_not_lose_the_files(photos, data, monkeypatch, tmp_path):
    monkeypatch.chdir(photos)
    relative = small_crops(".", 96)
    monkeypatch.chdir(tmp_path)
    assert rows(loaderd.Loader(relative, 8)) == plain_rows(data)
