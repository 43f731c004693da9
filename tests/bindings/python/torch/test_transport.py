"""A batch from a worker is like one made in the trainer, in more than its values."""

import numpy as np
import pytest
import torch
from torch.utils import data as stock

from loaderd.torch import DataLoader
from loaderd.torch._making import transport
from support.torch_data import Function, plain


def views(_):
    tensor, array = torch.arange(24.0).view(4, 6), np.arange(12).reshape(3, 4)
    frozen = np.arange(3)
    frozen.flags.writeable = False
    return [
        tensor[:, :-1],
        tensor[:, 1:],
        tensor.T[::2],
        tensor.view(torch.uint8)[1, 3:9],
        tensor.numpy()[2],
        torch.ones(1, 50).expand(10_000, -1),
        array[::-1, 1::2],
        array[0],
        np.broadcast_to(np.ones(50), (10_000, 50)),
        np.asfortranarray(array),
        np.array([(1, 2.0)], dtype="i4,f8"),
        np.array(7),
        frozen,
    ]


def layout(batch):
    arrays = [item.numpy() if isinstance(item, torch.Tensor) else item for item in batch]
    overlaps = [[np.may_share_memory(a, b) for a in arrays] for b in arrays]
    return overlaps, [(a.dtype, a.shape, a.strides, a.flags.writeable) for a in arrays]


def test_views_keep_their_strides_overlaps_and_writability():
    inline, sent = (next(iter(DataLoader([0], collate_fn=views, num_workers=n))) for n in (0, 1))
    assert plain(sent) == plain(inline) and layout(sent) == layout(inline)
    assert sent[5].untyped_storage().nbytes() == 200
    for batch in (inline, sent):
        batch[0][:, 1] = -1
        batch[7][1] = -2
    assert plain(sent) == plain(inline)


def test_a_row_travels_without_the_rest_of_its_table():
    table = torch.zeros(10_000, 10)
    (row,) = next(iter(DataLoader(stock.TensorDataset(table), None, num_workers=1)))
    assert row.untyped_storage().nbytes() == 40


@pytest.mark.parametrize("kind", ["tensor", "dict"])
def test_the_first_batch_does_not_hide_a_sample_that_is_refilled(kind):
    buffer, record = torch.zeros(()), {}
    refill = buffer.fill_ if kind == "tensor" else lambda index: record.update(x=index) or record
    theirs = plain(list(stock.DataLoader(Function(refill), 4)))
    assert plain(list(DataLoader(Function(refill), 4, num_workers=2))) == theirs


@pytest.mark.parametrize("kind", [np.asarray, torch.from_numpy])
def test_a_small_crop_does_not_bring_the_memory_that_it_spans(kind):
    crop = kind(np.arange(4 * 500 * 500, dtype=np.int32).reshape(4, 500, 500))[:, 7:9, :3]
    buffers = transport.pack(crop)
    assert sum(map(len, buffers)) < 1000
    assert transport.unpack(buffers).tolist() == crop.tolist()
