"""What only a real GPU can show. Without one, these skip and say why."""

import subprocess
import sys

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
