"""The samples and batches of native datasets as torch tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from loaderd import _native
from loaderd._arrays import to_text
from loaderd._device_array import dtype_name


def is_about_batch(tensor: _native.Tensor) -> bool:
    """A torch loop unpacks a batch as `images, labels`, so these are not part of it."""
    return tensor.kind in ("bookkeeping", "draws")


def to_torch(tensor: _native.Tensor) -> torch.Tensor:
    if tensor.device is None:
        result = torch.from_numpy(tensor.numpy())
        result = result.view(torch.bfloat16) if tensor.is_bfloat16 else result
    else:
        result = _view_on_device(tensor)
    # In torch, channels_last is a matter of strides and the shape stays NCHW.
    return result.movedim(-1, -3) if tensor.channels_last else result


def _view_on_device(tensor: _native.Tensor) -> torch.Tensor:
    """The library has written it to memory that torch allocated."""
    dtype = getattr(torch, dtype_name(tensor))
    memory: torch.Tensor = tensor.allocation
    if 0 in tensor.shape:
        return memory.new_empty(tensor.shape, dtype=dtype)
    return memory.view(dtype).view(tensor.shape)


def to_batch(tensors: Sequence[_native.Tensor]) -> list[Any]:
    return [
        to_text(tensor.numpy()) if tensor.kind == "text" else to_torch(tensor)
        for tensor in tensors
        if not is_about_batch(tensor)
    ]


def to_sample(tensors: Sequence[_native.Tensor]) -> tuple[Any, ...]:
    return tuple(
        field.item() if getattr(field, "ndim", None) == 0 else field for field in to_batch(tensors)
    )
