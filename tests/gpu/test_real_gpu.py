"""What only a real GPU can show. Without one, these skip and say why."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch

import loaderd
from loaderd.torch import DataLoader
from support.gpu import both_ways
from support.streams import small_crops

pytestmark = pytest.mark.usefixtures("real")
# Some 10 ms, in which the host takes and drops several batches.
DELAY_CYCLES = 20_000_000


@pytest.fixture(scope="module")
def data(photos):
    return small_crops(photos, 224)


@pytest.fixture(scope="module")
def images(data):
    loader = DataLoader(data, 2, seed=0)
    return torch.cat([images for _ in range(3) for images, _ in loader])


def copy_late(tensor):
    torch.cuda._sleep(DELAY_CYCLES)
    return tensor.clone()


def joined(copies):
    torch.cuda.synchronize()
    return torch.cat(copies).cpu()


@both_ways
@pytest.mark.parametrize("own_stream", [False, True])
@pytest.mark.parametrize("use", [copy_late, lambda tensor: tensor], ids=["dropped", "kept"])
def test_a_slow_torch_consumer(data, images, decodes, own_stream, use):
    loader = DataLoader(data, 2, seed=0, num_workers=4, device="cuda", device_decode=decodes)
    with loader, torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        copies = [use(batch[0]) for _ in range(3) for batch in loader]
    assert torch.equal(joined(copies), images)


@both_ways
@pytest.mark.parametrize("own_stream", [False, True])
def test_a_slow_dlpack_consumer(data, images, decodes, own_stream):
    loader = loaderd.Loader(data, 2, num_workers=4, device="cuda", device_decode=decodes)
    with loader, torch.cuda.stream(torch.cuda.Stream() if own_stream else None):
        copies = [copy_late(torch.from_dlpack(b["image"])) for _ in range(3) for b in loader]
    assert torch.equal(joined(copies), images)


def test_cupy_may_destroy_the_stream_that_it_named(data, images):
    cupy = pytest.importorskip("cupy")
    kept = []
    with loaderd.Loader(data, 2, num_workers=4, device="cuda") as loader:
        for batch in itertools.chain(loader, loader, loader):
            with cupy.cuda.Stream(non_blocking=True) as stream:
                array = cupy.from_dlpack(batch["image"])
                with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                    torch.cuda._sleep(DELAY_CYCLES)
                kept.append(array.copy())
            del stream, array
    cupy.cuda.Device().synchronize()
    assert torch.equal(torch.from_numpy(cupy.concatenate(kept).get()), images)


def test_a_slow_jax_consumer(data, images, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")

    @jax.jit
    def read_late(array, square):
        square = jax.lax.fori_loop(0, 30, lambda _, each: each @ each, square)
        return array * square[0, 0]

    one = jax.numpy.eye(4096)
    with loaderd.Loader(data, 2, num_workers=4, device="cuda") as loader:
        batches = itertools.chain(loader, loader, loader)
        kept = [read_late(jax.dlpack.from_dlpack(batch["image"]), one) for batch in batches]
    assert np.array_equal(np.concatenate(kept), images)


def test_a_batch_can_be_dropped_while_a_graph_is_captured(data, images):
    with loaderd.Loader(data, 2, num_workers=2, device="cuda") as loader:
        batches = iter(loader)
        dropped, count = torch.from_dlpack(next(batches)["image"]), torch.zeros((), device="cuda")
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            del dropped
            count += 1
        graph.replay()
        assert count.item() == 1
        assert torch.equal(torch.from_dlpack(next(batches)["image"]).cpu(), images[2:4])


def test_a_full_gpu_is_an_error_and_can_pass(data, images):
    with loaderd.Loader(data, 37, num_workers=0, device="cuda") as loader:
        kept = [next(iter(loader))]
        torch.cuda.empty_cache()
        filler = torch.empty(
            torch.cuda.mem_get_info()[0] - (200 << 20), dtype=torch.uint8, device=0
        )
        with pytest.raises(loaderd.DeviceError, match="out of memory"):
            kept.extend(next(iter(loader)) for _ in range(100))
        kept.clear()
        loader.set_epoch(0)
        assert np.array_equal(next(iter(loader))["image"].numpy(), images[:37])
    del filler
    torch.cuda.empty_cache()


def test_a_copy_by_dlpack_can_be_changed(data, images):
    with loaderd.Loader(data, 2, num_workers=0, device="cuda") as loader:
        image = next(iter(loader))["image"]
    copy = torch.from_dlpack(image, copy=True)
    assert torch.equal(copy.cpu(), images[:2])
    copy.zero_()
    assert np.array_equal(image.numpy(), images[:2])


def test_a_child_forked_after_opening_a_loader_can_use_cuda():
    program = """
import os, torch, loaderd, loaderd.torch
loaders = loaderd.Loader(loaderd.Range(1), device="cuda"), loaderd.torch.DataLoader([1], device=0)
if os.fork() == 0:
    os._exit(int(torch.ones(1, device="cuda").item()) + 6)
assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
assert next(iter(loaders[1])).is_cuda
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_pinned_batch_can_be_dropped_while_it_is_copied(data, images):
    def upload_late(tensor):
        assert tensor.is_pinned()
        torch.cuda._sleep(DELAY_CYCLES)
        return tensor.cuda(non_blocking=True)

    loader = DataLoader(data, 2, seed=0, num_workers=4, pin_memory=True)
    with loader, torch.cuda.stream(torch.cuda.Stream()):
        copies = [upload_late(batch[0]) for _ in range(3) for batch in loader]
    assert torch.equal(joined(copies), images)


@both_ways
def test_device_memory_stops_growing_and_is_given_back(data, decodes):
    def used():
        torch.cuda.synchronize()
        free, total = torch.cuda.mem_get_info()
        return total - free

    levels = []
    for _ in range(6):
        with loaderd.Loader(data, 37, device="cuda", device_decode=decodes) as loader:
            for _ in range(20):
                for _ in loader:
                    pass
            levels.append(used())
    assert max(levels[1:]) - levels[0] <= 64 << 20


def test_only_the_chosen_gpu_gets_a_context(photos):
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    program = """
import sys, torch, loaderd, loaderd.torch
data = loaderd.ImageFolder(sys.argv[1], loaderd.ops.CenterCrop(32))
list(loaderd.torch.DataLoader(data, 8, num_workers=2, device="cuda:1", device_decode=True))
list(loaderd.Loader(data, 8, device="cuda:1"))
assert [torch._C._cuda_hasPrimaryContext(index) for index in (0, 1)] == [False, True]
"""
    subprocess.run([sys.executable, "-c", program, photos], check=True)
