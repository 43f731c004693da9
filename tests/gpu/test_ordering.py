"""Slots, buffers and batches are never reused too early, however the fake device's streams run."""

import gc
import itertools
import os
import signal

import pytest

import loaderd
from support.containers import tar_bytes, write
from support.data import train_ops
from support.gpu import Pace, address_in, both_ways, contents, expected, outcomes
from support.streams import small_crops
from support.trainers import wait_until

every_pace = pytest.mark.parametrize("pace", Pace, ids=lambda pace: pace.name.lower())
BATCH_SIZE = 3


@pytest.fixture(scope="module")
def data(photos):
    return small_crops(photos, 48)


@pytest.fixture(scope="module")
def epochs(data):
    with loaderd.Loader(data, BATCH_SIZE, num_workers=0) as loader:
        return [outcomes(loader) for _ in range(3)]


def open_loader(data, decodes=False, **options):
    options = {"num_workers": 2, "device": "cuda", "device_decode": decodes, **options}
    return loaderd.Loader(data, BATCH_SIZE, **options)


def read_later(fake, batch, stream=None):
    return {
        name: fake.read_later(value, stream) if isinstance(value, loaderd.DeviceArray) else value
        for name, value in batch.items()
    }


@both_ways
@every_pace
@pytest.mark.parametrize("slow", ["default stream", "own stream"])
def test_a_slow_consumer_reads_batches_that_it_has_dropped(fake, data, epochs, decodes, pace, slow):
    fake.settings.own_pace = pace
    stream = fake.stream(Pace.ONLY_WHEN_WAITED_FOR) if slow == "own stream" else None
    if stream is None:
        fake.settings.default_pace = Pace.ONLY_WHEN_WAITED_FOR
    with open_loader(data, decodes) as loader:
        seen = [read_later(fake, batch, stream) for _ in range(2) for batch in loader]
    fake.finish()
    assert list(map(contents, seen)) == epochs[0] + epochs[1]


def test_a_consumer_may_compute_on_another_stream_than_the_one_it_names(fake, data, epochs):
    def read(image):
        named = fake.stream(Pace.EAGER)
        capsule = image.__dlpack__(stream=named)
        fake.destroy_stream(named)
        return fake.read_capsule_later(capsule, image, computing)

    computing = fake.stream(Pace.ONLY_WHEN_WAITED_FOR)
    with open_loader(data) as loader:
        seen = [{"image": read(batch["image"])} for batch in loader]
    fake.finish()
    assert [contents(each)["image"] for each in seen] == [batch["image"] for batch in epochs[0]]


def test_letting_go_of_a_batch_holds_up_no_stream_of_the_consumers(fake, data):
    with open_loader(data) as loader:
        batches = iter(loader)
        fake.read_later(next(batches)["image"], fake.stream(Pace.ONLY_WHEN_WAITED_FOR))
        for batch in batches:
            image = batch["image"]
            assert fake.read_later(image).any()


def test_a_copy_by_dlpack_has_memory_of_its_own(fake, data, epochs):
    fake.settings.default_pace = Pace.ONLY_WHEN_WAITED_FOR
    with open_loader(data) as loader:
        image = next(iter(loader))["image"]
    assert address_in(image.__dlpack__(copy=True)) != address_in(image.__dlpack__())
    copy = fake.read_later(image, fake.stream(Pace.EAGER), copy=True)
    del image
    fake.finish()
    assert contents({"image": copy})["image"] == epochs[0][0]["image"]


@both_ways
def test_a_device_that_refuses_to_lock_pages_still_delivers(fake, data, epochs, decodes):
    fake.settings.refuses_pins = 1
    with open_loader(data, decodes) as loader:
        assert outcomes(loader) == epochs[0]
        assert loader.stats()["device"]["pinned_bytes"] == 0


def test_a_slow_consumer_of_images_with_no_labels(fake, photos, tmp_path):
    members = [(path.name, path.read_bytes()) for path in sorted(photos.glob("*/*"))]
    data = loaderd.WebDataset(write(tmp_path / "a.tar", tar_bytes(members)), train_ops(32))
    fake.settings.default_pace = Pace.ONLY_WHEN_WAITED_FOR
    with open_loader(data) as loader:
        seen = [read_later(fake, batch) for batch in loader]
    fake.finish()
    assert list(map(contents, seen)) == expected(data, BATCH_SIZE)


def test_a_fast_consumer_waits_for_its_batch(fake, data, epochs):
    fake.settings.default_pace = Pace.ONLY_WHEN_WAITED_FOR
    stream = fake.stream(Pace.EAGER)
    with open_loader(data) as loader:
        seen = [read_later(fake, batch, stream) for batch in loader]
    fake.finish()
    assert list(map(contents, seen)) == epochs[0]


@both_ways
@every_pace
def test_kept_batches_outlive_their_loader(fake, data, epochs, decodes, pace):
    fake.settings.own_pace = fake.settings.default_pace = pace
    with open_loader(data, decodes) as loader:
        kept = [batch for _ in range(2) for batch in loader]
    del loader
    assert list(map(contents, kept)) == epochs[0] + epochs[1]


@both_ways
@every_pace
def test_batches_under_way_are_dropped_by_a_jump(fake, data, epochs, decodes, pace):
    fake.settings.own_pace = pace
    with open_loader(data, decodes) as loader:
        for epoch, count in [(2, 5), (0, 1), (1, 7), (2, 13), (1, 2)]:
            loader.set_epoch(epoch)
            batches = iter(loader)
            assert list(map(contents, itertools.islice(batches, count))) == epochs[epoch][:count]
        state = loader.state_dict()
        next(batches)
        loader.load_state_dict(state)
        assert outcomes(loader) == epochs[1][2:]


@both_ways
@pytest.mark.parametrize("victim", ["worker", "coordinator"])
def test_a_kill_after_pinning_changes_no_byte(gpu, data, epochs, decodes, victim):
    seen = []
    with open_loader(data, decodes) as loader:
        for batch in itertools.chain.from_iterable([loader] * 3):
            seen.append(batch)
            if len(seen) % 13 == 3:
                assert loader.stats()["device"]["pinned_bytes"] > 0
                wait_until(lambda: len(loader.stats()["processes"]) == 3)
                os.kill(loader.stats()["processes"][victim == "worker"], signal.SIGKILL)
        wait_until(lambda: loader.stats()[f"{victim}_restarts"] > 0)
    assert list(map(contents, seen)) == sum(epochs, [])


def test_uploads_are_page_locked_and_ahead_of_the_consumer(fake, data):
    with open_loader(data, num_workers=0) as loader:
        next(iter(loader))
        one_batch = loader.stats()["device"]["uploaded_bytes"]
    with open_loader(data, prefetch=8) as loader:
        for taken, _ in enumerate(itertools.chain.from_iterable([loader] * 100), 1):
            if loader.stats()["device"]["uploaded_bytes"] > (taken + 1) * one_batch:
                break
        else:
            pytest.fail("no batch was uploaded before it was asked for")
    assert fake.counts.pageable_bytes == 0


def test_device_memory_is_bounded_and_given_back(fake, data):
    image_bytes = 3 * 48 * 48
    with open_loader(data) as loader:
        for batch in itertools.chain.from_iterable([loader] * 3):
            buffers = loader.stats()["device"]["buffer_bytes"]
            assert buffers <= 3 * 1.25 * (BATCH_SIZE * (image_bytes + 4096) + 4096)
            assert fake.counts.device_bytes <= 2 * buffers + BATCH_SIZE * (4 * image_bytes + 8)
            labels = batch["label"]
    del batch
    fake.finish()
    assert (fake.counts.device_bytes, fake.counts.pinned_bytes) == (8 * len(labels), 0)


def test_a_shortage_of_device_memory_is_an_error_and_can_pass(fake, data, epochs):
    with open_loader(data) as loader:
        batches = iter(loader)
        fake.settings.memory_limit = 100
        with pytest.raises(loaderd.DeviceError, match="out of memory"):
            next(batches)
        fake.settings.memory_limit = 1 << 30
        assert list(map(contents, batches)) == epochs[0]


def test_a_forked_child_makes_no_call_to_the_device(fake, data, epochs):
    with open_loader(data) as loader:
        batches = iter(loader)
        first = next(batches)
        if (child := os.fork()) == 0:
            try:
                first["image"].numpy()
            except loaderd.DeviceError:
                del first, batches, loader
                gc.collect(0)
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child, 0)[1] == 0
        assert list(map(contents, [first, *batches])) == epochs[0]
