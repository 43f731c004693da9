"""With data that draws nothing, torch's own DataLoader is the oracle."""

import collections
import copy
import dataclasses
import inspect
import pickle
import time

import numpy as np
import pytest
import torch
from torch.utils import data as stock
from torchvision import tv_tensors

import loaderd
from loaderd.torch import DataLoader
from support.data import train_ops
from support.torch_data import Draws, Function, Stream, plain, table

Pair = collections.namedtuple("Pair", "left right")
WORKERS = pytest.mark.parametrize("workers", [0, 2])


@dataclasses.dataclass
class Record:
    number: int


def everything(index):
    return {
        "large": torch.full((3, 80, 80), index / 7),
        "strided": torch.arange(12).view(3, 4).T + index,
        "half": torch.tensor([index], dtype=torch.bfloat16),
        "empty": torch.empty(0, 3),
        "array": np.arange(4, dtype=np.int16) * int(index),
        "pair": Pair(index, [float(index), index % 2 == 0]),
        "text": f"row {index}",
    }


def assert_same_as_torch(dataset, **options):
    ours, theirs = DataLoader(dataset, **options), stock.DataLoader(dataset, **options)
    batches = plain(list(ours))
    assert batches and batches == plain(list(theirs))
    if not isinstance(dataset, stock.IterableDataset):
        assert len(ours) == len(theirs)


def test_every_argument_of_torchs_is_taken_in_its_place():
    theirs = list(inspect.signature(stock.DataLoader.__init__).parameters.values())
    ours = list(inspect.signature(DataLoader.__init__).parameters.values())[: len(theirs)]
    assert [(p.name, p.kind, p.default) for p in ours] == [
        (p.name, p.kind, p.default) for p in theirs
    ]
    assert isinstance(DataLoader([1]), stock.DataLoader)


@WORKERS
@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 5},
        {"batch_size": 5, "drop_last": True},
        {"batch_size": None},
        {"batch_size": 2, "sampler": [7, 7, 0, np.int64(3), 11]},
        {"batch_sampler": [[1, 2, 3], [0], [5, 4]]},
        {"batch_size": 4, "collate_fn": lambda samples: [each["text"] for each in samples]},
        {"batch_size": 3, "sampler": stock.DistributedSampler(range(12), 2, 1)},
    ],
)
def test_batches_equal_torchs(options, workers):
    assert_same_as_torch(Function(everything), num_workers=workers, **options)


@pytest.mark.parametrize("workers", [0, 1, 3])
@pytest.mark.parametrize("options", [{"batch_size": None}, {}, {"drop_last": True}])
def test_iterables_equal_torchs(options, workers):
    assert_same_as_torch(Stream(), num_workers=workers, **{"batch_size": 3, **options})


@WORKERS
def test_a_sampler_may_give_whole_batches_as_keys(workers):
    sampler = stock.BatchSampler(range(10), 4, drop_last=False)
    dataset = stock.TensorDataset(torch.arange(10))
    assert_same_as_torch(dataset, batch_size=None, sampler=sampler, num_workers=workers)


def test_any_picklable_result_arrives_with_its_type():
    def make(index):
        box = tv_tensors.BoundingBoxes([[0, 0, index, 2]], format="XYXY", canvas_size=(20, 20))
        return Record(index), box, torch.eye(2).to_sparse(), Pair(1, {2})

    record, box, sparse, pair = list(DataLoader(Function(make), None, num_workers=1))[3]
    assert record == Record(3) and pair == Pair(1, {2})
    assert isinstance(box, tv_tensors.BoundingBoxes) and box.canvas_size == (20, 20)
    assert box.tolist() == [[0, 0, 3, 2]] and sparse.to_dense().equal(torch.eye(2))


def test_a_result_that_does_not_pickle_is_an_error():
    with pytest.raises((AttributeError, pickle.PicklingError), match="pickle|local object"):
        list(DataLoader(Function(lambda _: lambda: 0), None, num_workers=1))


def test_workers_know_who_they_are():
    def init(worker):
        stock.get_worker_info().dataset.mark = worker + 10

    def make(_):
        info = stock.get_worker_info()
        return info.id, info.num_workers, info.dataset.mark, info.seed - info.id

    rows = list(DataLoader(Function(make), None, num_workers=2, worker_init_fn=init))
    assert all(count == 2 and mark == worker + 10 for worker, count, mark, _ in rows)
    assert len({base_seed for *_, base_seed in rows}) == 1
    assert stock.get_worker_info() is None


@pytest.mark.parametrize("options", [{}, {"num_workers": 2}])
def test_changes_between_epochs_reach_the_workers(options):
    dataset = Function(lambda index: index, 4)
    loader = DataLoader(dataset, 8, **options)
    assert next(iter(loader)).tolist() == [0, 1, 2, 3]
    dataset.function, dataset.length = lambda index: -index, 5
    assert [batch.tolist() for batch in loader] == [[0, -1, -2, -3, -4]]


def test_persistent_workers_keep_their_dataset_as_in_torch():
    dataset = Function(lambda index: index, 4)
    loader = DataLoader(dataset, 8, num_workers=2, persistent_workers=True)
    first = plain(list(loader))
    dataset.function = lambda index: -index
    assert plain(list(loader)) == first


class BadRow(KeyError):
    pass


def fail_at_five(index):
    if index == 5:
        raise BadRow("no such row")
    return index


@WORKERS
def test_an_exception_keeps_its_type_traceback_and_place(workers):
    batches = iter(DataLoader(Function(fail_at_five), 4, num_workers=workers))
    assert next(batches).tolist() == [0, 1, 2, 3]
    with pytest.raises(BadRow, match="no such row") as caught:
        next(batches)
    assert "fail_at_five" in (str(caught.value) if workers else str(caught.traceback[-1]))
    assert next(batches).tolist() == [8, 9, 10, 11]


def test_an_exception_in_worker_init_fn_is_raised():
    with pytest.raises(ZeroDivisionError):
        list(DataLoader(range(4), num_workers=2, worker_init_fn=lambda worker: 1 / 0))


def test_stop_iteration_does_not_end_the_epoch_silently():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(DataLoader(Function(lambda _: next(iter(())))))


def test_replacement_does_not_depend_on_the_workers():
    def rows(workers):
        loader = DataLoader(
            Function(fail_at_five), 4, seed=1, on_error="replace", num_workers=workers
        )
        return torch.cat(list(loader)).tolist(), loader.stats()["replaced"]

    assert rows(0) == rows(2)
    assert len(rows(0)[0]) == 12 and 5 not in rows(0)[0] and rows(0)[1] == 1


def test_timeout_is_a_runtime_error_that_names_the_sample():
    dataset = Function(lambda index: time.sleep(600 * (index == 2)) or index)
    with pytest.raises(RuntimeError, match="2"):
        list(DataLoader(dataset, num_workers=1, timeout=1))


@WORKERS
def test_two_iterators_of_one_loader_both_finish(workers):
    loader = DataLoader(range(6), 2, num_workers=workers)
    first = iter(loader)
    next(first)
    assert len(list(loader)) == 3
    assert [batch.tolist() for batch in first] == [[2, 3], [4, 5]]


def test_the_loaders_sampler_shows_its_order():
    loader = DataLoader(range(20), 3, shuffle=True, seed=4)
    loader.sampler.set_epoch(7)
    assert list(loader.sampler) == torch.cat(list(loader)).tolist()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_goes_on_from_the_same_place(clone):
    loader = DataLoader(Draws(), 4, shuffle=True, num_workers=1)
    batches = iter(loader)
    next(batches)
    assert table(clone(loader)) == table(batches)


def test_sharding_on_top_of_a_sampler_is_an_error():
    with pytest.raises(loaderd.ArgumentError, match="DistributedSampler"):
        DataLoader(range(8), sampler=stock.DistributedSampler(range(8), 2, 0), distributed=True)


@pytest.mark.parametrize("options", [{}, {"collate_fn": lambda s: stock.default_collate(s)}])
def test_a_native_dataset_gives_the_bytes_of_the_native_loader(photos, options):
    data = loaderd.ImageFolder(photos, train_ops(32))
    native = loaderd.Loader(data, 8, True, seed=3, num_workers=0, digest=True)
    loader = DataLoader(data, 8, True, seed=3, num_workers=2, digest=True, **options)
    for (images, labels), batch in zip(loader, native, strict=True):
        assert images.numpy().tobytes() == batch["image"].tobytes()
        assert labels.tolist() == batch["label"].tolist()
    assert options or loader.digest == native.digest
