"""The library's samples, batches and images as torch tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from loaderd import _native
from loaderd._arrays import by_name, to_text
from loaderd._device_array import dtype_name
from loaderd._errors import ArgumentError
from loaderd._pixels import BFLOAT_CODE, Pixels

_IMAGE_DTYPES = {8: torch.uint8, 16: torch.float16, 32: torch.float32}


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


def _to_field(tensor: _native.Tensor) -> Any:
    return to_text(tensor.numpy()) if tensor.kind == "text" else to_torch(tensor)


def to_batch(tensors: Sequence[_native.Tensor]) -> list[Any]:
    """Its fields in turn; with boxes, images and targets as torchvision's detectors take them."""
    fields = by_name((each for each in tensors if not is_about_batch(each)), _to_field)
    if not any(tensor.kind == "boxes" for tensor in tensors):
        return list(fields.values())
    images = fields.pop(next(iter(fields)))
    if not any(tensor.in_list for tensor in tensors):  # one sample
        return [images, fields]
    targets = zip(*fields.values(), strict=True)
    return [list(images), [dict(zip(fields, target, strict=True)) for target in targets]]


def to_sample(tensors: Sequence[_native.Tensor]) -> tuple[Any, ...]:
    return tuple(
        field.item() if getattr(field, "ndim", None) == 0 else field for field in to_batch(tensors)
    )


def allocate_image(
    code: int, bits: int, shape: tuple[int, ...], channels_last: bool
) -> tuple[torch.Tensor, int]:
    dtype = torch.bfloat16 if code == BFLOAT_CODE else _IMAGE_DTYPES[bits]
    image = torch.empty(shape, dtype=dtype, device="cpu")
    return image.permute(2, 0, 1) if channels_last else image, image.data_ptr()


def to_pixels(image: torch.Tensor) -> Pixels:
    if image.dtype is not torch.uint8 or image.ndim != 3:
        raise ArgumentError(
            "an image tensor must be uint8 of shape (channels, height, width), not "
            f"{image.dtype} of {tuple(image.shape)}"
        )
    channels, height, width = image.shape
    interleaved = image.permute(1, 2, 0)
    is_planar = not interleaved.is_contiguous()
    memory = image.contiguous() if is_planar else interleaved
    return Pixels(memory.numpy(), (height, width, channels, is_planar))
