"""`loaderd.torch.DataLoader` with a device. On the fake one, CPU tensors stand in for CUDA ones."""

import collections
import dataclasses
import types
import weakref

import numpy as np
import pytest
import torch
from torch.nn.utils.rnn import pack_sequence
from torch.utils._pytree import tree_leaves

import loaderd
from loaderd.torch import DataLoader, _device
from support.data import train_ops

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True)
class Record:
    values: torch.Tensor
    name: str


@pytest.fixture
def stand_in(fake, monkeypatch):
    monkeypatch.setattr(_device, "_torch_device", lambda index: torch.device("cpu"))
    monkeypatch.setattr(_device, "_current_stream", lambda device: 0)
    return "cpu"


@pytest.fixture
def cuda(real):
    return "cuda"


@pytest.fixture(params=["stand_in", "cuda"])
def place(request):
    """The type of device that delivered tensors are on."""
    return request.getfixturevalue(request.param)


def assert_same(actual, expected, place):
    for ours, theirs in zip(tree_leaves(actual), tree_leaves(expected), strict=True):
        if isinstance(theirs, torch.Tensor):
            assert (ours.device.type, ours.dtype) == (place, theirs.dtype)
            assert ours.stride() == theirs.stride() or ours.numel() == 0
            assert torch.equal(ours.cpu(), theirs)
        else:
            assert type(ours) is type(theirs) and np.array_equal(ours, theirs)


@pytest.mark.parametrize("decodes", [False, True])
@pytest.mark.parametrize("form", [{}, {"dtype": "bfloat16", "channels_last": True}])
def test_native_batches(place, photos, decodes, form):
    data = loaderd.ImageFolder(photos, train_ops(32, **form))
    options = {"batch_size": 8, "shuffle": True, "seed": 1}
    gpu = {"device": torch.device("cuda"), "device_decode": decodes, "pin_memory": True}
    with DataLoader(data, num_workers=2, **gpu, **options) as loader:
        assert_same(list(loader), list(DataLoader(data, **options)), place)
        assert loader.batch_info["index"].device.type == "cpu"
        assert len(list(loader.sampler)) == len(data)


class Mixed(torch.utils.data.Dataset):
    def __len__(self):
        return 20

    def __getitem__(self, index):
        if index == 13:
            raise KeyError(np.arange(3))
        return {"x": torch.randn(100, 100), "pair": Pair(index, torch.rand(3) > 0.5), "id": "a"}


def odd_collate(samples):
    x = torch.stack([sample["x"] for sample in samples])
    return [x.transpose(0, 2), x.bfloat16(), x[:0], x.sum(), x, x, x.numpy() + 1]


@pytest.mark.parametrize("num_workers", [0, 2])
@pytest.mark.parametrize("collate_fn", [None, odd_collate])
def test_python_batches_and_errors(place, num_workers, collate_fn):
    def read(**options):
        with DataLoader(Mixed(), 4, collate_fn=collate_fn, seed=1, **options) as loader:
            batches = iter(loader)
            before = [next(batches) for _ in range(3)]
            with pytest.raises(KeyError):
                next(batches)
            return before + list(batches), loader.stats()

    batches, stats = read(num_workers=num_workers, device="cuda")
    assert_same(batches, read(num_workers=num_workers)[0], place)
    assert (stats["device"]["uploaded_bytes"] >= 16 * 100 * 100 * 4) == (num_workers > 0)


class Counting(torch.utils.data.IterableDataset):
    def __iter__(self):
        return (torch.full((3,), number) for number in range(5))


def test_an_iterable(place):
    with DataLoader(Counting(), 2, num_workers=2, device=0) as loader:
        assert_same(list(loader), list(DataLoader(Counting(), 2, num_workers=2)), place)


def test_torch_owns_the_memory_and_its_error_comes_through(stand_in, fake, photos, monkeypatch):
    def allocate(size, index):
        if len(lent) == 2:
            lent.append(None)
            raise torch.OutOfMemoryError("no room")
        address, memory = original(size, index)
        lent.append(weakref.ref(memory.untyped_storage()))
        return address, memory

    original, lent = _device.allocate, []
    monkeypatch.setattr(_device, "allocate", allocate)
    with DataLoader(loaderd.ImageFolder(photos, train_ops(32)), 8, device="cuda") as loader:
        batches = iter(loader)
        images, labels = next(batches)
        assert images.untyped_storage() is lent[0]()
        del images
        assert lent[0]() is None and lent[1]() is not None
        with pytest.raises(torch.OutOfMemoryError, match="no room"):
            next(batches)
        assert len(next(batches)[0]) == 8


def test_every_tensor_that_can_be_reached_is_moved():
    one = torch.ones(2)
    batch = {
        "plain": [one, (one, Pair(one, "text"))],
        "record": Record(one, "name"),
        "ordered": collections.OrderedDict(a=one),
        "view": types.MappingProxyType({"a": one}),
        "packed": pack_sequence([one]),
        "array": np.ones(2),
    }
    moved = _device.map_movable(batch, lambda item: item.to("meta"))
    assert [type(value) for value in moved.values()] == [type(value) for value in batch.values()]
    first, (second, pair) = moved["plain"]
    others = [moved["record"].values, moved["ordered"]["a"], moved["view"]["a"]]
    assert all(each.is_meta for each in [first, second, pair.first, moved["packed"].data, *others])
    assert moved["packed"].batch_sizes.is_cpu and moved["array"] is batch["array"]
    assert batch["record"].values is one and batch["plain"][0] is one


def test_pin_memory_is_torchs_own(photos, monkeypatch):
    def pin(tensor):
        pinned.append(tensor.clone())
        return pinned[-1]

    pinned = []
    monkeypatch.setattr(torch.accelerator, "is_available", lambda: True)
    monkeypatch.setattr(torch.Tensor, "pin_memory", pin)
    data = loaderd.ImageFolder(photos, train_ops(32))
    batch = next(iter(DataLoader(data, 8, pin_memory=True)))
    assert list(map(id, batch)) == list(map(id, pinned))


def test_no_gpu_is_an_error_at_once(monkeypatch, tmp_path):
    monkeypatch.setenv("LOADERD_CUDA_MODULE", str(tmp_path / "absent.so"))
    with pytest.raises(loaderd.DeviceError, match="module is missing"):
        DataLoader(range(4), device="cuda")
