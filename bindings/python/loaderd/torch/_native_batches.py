"""The samples and batches of native datasets as torch tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from loaderd import _native
from loaderd._dataset import Dataset
from loaderd.torch import _device

# A torch loop unpacks a batch as `images, labels`, so these are not part of it.
BOOKKEEPING = ("index", "valid", "source", "mix_weight", "mix_box")


def to_torch(tensor: _native.Tensor) -> torch.Tensor:
    if tensor.device is not None:
        return _device.view(tensor)
    result = torch.from_numpy(tensor.numpy())
    return result.view(torch.bfloat16) if tensor.is_bfloat16 else result


def to_batch(dataset: Dataset, tensors: Sequence[_native.Tensor]) -> list[torch.Tensor]:
    batch = []
    for tensor in tensors:
        if tensor.name == "image" and dataset._channels_last:
            # In torch, channels_last is a matter of strides and the shape stays NCHW.
            batch.append(to_torch(tensor).movedim(-1, -3))
        elif tensor.name not in BOOKKEEPING:
            batch.append(to_torch(tensor))
    return batch


def to_sample(dataset: Dataset, tensors: Sequence[_native.Tensor]) -> tuple[Any, ...]:
    return tuple(field.item() if field.ndim == 0 else field for field in to_batch(dataset, tensors))
