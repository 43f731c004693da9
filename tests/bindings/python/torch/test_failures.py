"""Interrupts and I/O errors lose no sample, and only a bad sample is replaced."""

import errno
import itertools
import sys
import urllib.error

import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd.torch import DataLoader
from loaderd.torch._making import io_errors
from support.data import write_photos
from support.torch_data import Draws, Function
from support.torch_orders import ResumesOnce, Seekable, Shuffled, resumed, rows


def next_interrupted(batches, point):
    """Raises where a signal's handler could: as a function begins, or a C function has returned."""

    def count(frame, event, _):
        nonlocal point
        # Python ignores an exception in a generator that is being closed.
        is_ignored = frame.f_code.co_name in ("next_interrupted", "<genexpr>")
        if event in ("call", "c_return") and not is_ignored:
            point -= 1
            if point == 0:
                raise KeyboardInterrupt

    sys.setprofile(count)
    try:
        return batches.__next__()
    finally:
        sys.setprofile(None)


def numbers():
    return Function(lambda index: torch.tensor([index, loaderd.rng().random()]), 12)


LOADERS = {
    "own order": lambda **more: DataLoader(numbers(), 3, True, seed=0, **more),
    "sampler": lambda **more: DataLoader(numbers(), 3, sampler=ResumesOnce(12), seed=0, **more),
    "stream": lambda **more: DataLoader(Shuffled(12), 3, seed=0, streams=1, **more),
    "stateful stream": lambda **more: DataLoader(Seekable(12), 3, seed=0, streams=1, **more),
}


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("name", LOADERS)
def test_an_interrupt_anywhere_inside_next_loses_no_batch(name, workers):
    rest = rows(LOADERS[name]())[3:]
    for point in itertools.count(1, 1 if workers and name == "own order" else 5):
        loader = LOADERS[name](num_workers=workers)
        batches = iter(loader)
        next(batches)
        try:
            next_interrupted(batches, point)
        except KeyboardInterrupt:
            assert rows(resumed(LOADERS[name](), loader.state_dict())) == rest, point
            assert rows(batches) == rest, point
        else:
            break
        assert stock.get_worker_info() is None, point
    assert point > 20


def test_an_interrupt_loses_no_batch_of_the_native_loader():
    for point in itertools.count(1):
        loader = loaderd.Loader(loaderd.Range(6), 2, num_workers=0)
        batches = iter(loader)
        next(batches)
        try:
            next_interrupted(batches, point)
        except KeyboardInterrupt:
            assert loader.state_dict()["position"] == 2
            assert [batch["index"].tolist() for batch in batches] == [[2, 3], [4, 5]]
        else:
            break
    assert point > 5


class ReadTimeout(Exception):
    pass


def wrapped():
    error = ValueError("cannot decode")
    error.__cause__ = OSError(errno.ESTALE, "stale")
    return error


PASSING = [
    OSError(errno.EIO, "I/O error"),
    ConnectionResetError(),
    TimeoutError(),
    ReadTimeout(),
    urllib.error.HTTPError("", 503, "", {}, None),
    wrapped(),
]


@pytest.fixture
def no_pauses(monkeypatch):
    monkeypatch.setattr(io_errors, "PAUSES_SECONDS", (0, 0, 0))


def failing(error, times):
    def make(index):
        sample = Draws(8)[index][:4]
        if index == 5 and next(calls) < times:
            raise error
        return sample

    calls = itertools.count()
    return Function(make, 8)


@pytest.mark.parametrize("error", PASSING, ids=repr)
@pytest.mark.parametrize("on_error", ["raise", "replace"])
def test_an_io_error_is_retried_and_then_raised(no_pauses, error, on_error):
    def load(times):
        return rows(DataLoader(failing(error, times), 4, seed=0, on_error=on_error))

    assert load(2) == load(0)
    with pytest.raises(type(error)):
        load(100)


@pytest.mark.parametrize(
    "error",
    [
        FileNotFoundError(errno.ENOENT, ""),
        OSError("truncated"),
        urllib.error.HTTPError("", 404, "", {}, None),
    ],
    ids=repr,
)
def test_a_bad_sample_is_replaced_at_once(error):
    loader = DataLoader(failing(error, 1), 4, on_error="replace")
    assert 5 not in [row[0] for row in rows(loader)] and loader.stats()["replaced"] == 1


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("batch_size", [1, 4])
def test_a_replacement_is_one_of_the_samplers_own_samples(tmp_path, native, batch_size):
    files = sorted(write_photos(tmp_path, 40).glob("*/*"))
    own, bad = list(range(0, 40, 4)), [8, 20, 32]
    for index in bad:
        files[index].write_bytes(b"no picture")
    python = Function(lambda index: 1 / (index not in bad), 40)
    dataset = loaderd.ImageFolder(tmp_path, loaderd.ops.CenterCrop(8)) if native else python
    options = {"on_error": "replace", "max_error_rate": 1, "num_workers": 2}
    loader = DataLoader(dataset, batch_size, sampler=own, **options)
    indices = [index for _ in loader for index in loader.batch_info["index"].tolist()]
    assert len(indices) == 10 and set(indices) == set(own) - set(bad)


def test_a_sampler_of_the_whole_dataset_replaces_as_the_loaders_own_order_does():
    def load(**options):
        dataset = failing(KeyError(), 100)
        return rows(DataLoader(dataset, 4, seed=0, on_error="replace", **options))

    assert load(sampler=stock.SequentialSampler(range(8))) == load()


@pytest.mark.parametrize("workers", [0, 2])
def test_a_state_saved_after_an_error_still_owes_that_batch(workers, monkeypatch):
    monkeypatch.setattr(io_errors, "PAUSES_SECONDS", ())

    def fail_at_five(index):
        if index == 5:
            raise OSError(errno.EIO, "the disk is away")
        return index

    loader = DataLoader(Function(fail_at_five, 12), 4, num_workers=workers)
    batches = iter(loader)
    next(batches)
    with pytest.raises(OSError, match="the disk is away"):
        next(batches)
    again = resumed(DataLoader(Function(int, 12), 4), loader.state_dict())
    assert rows(again) == [(n,) for n in range(4, 12)]
    assert next(batches).tolist() == [8, 9, 10, 11]
