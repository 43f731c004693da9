"""Pickles tensors as their own elements, whatever storage they lie in."""

import io
import pickle
from typing import Any

import torch


def dumps(value: Any) -> bytes:
    """For `pickle.loads`, which by itself would store all of a tensor for a view of one element."""
    stream = io.BytesIO()
    Pickler(stream, protocol=5).dump(value)
    return stream.getvalue()


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether its bytes, type, shape and strides say all there is to say."""
    return (
        tensor.is_cpu
        and tensor.layout == torch.strided
        and not (tensor.requires_grad or tensor.is_quantized or tensor.is_nested)
    )


class Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor) or not is_dense(value):
            return NotImplemented
        kind = type(value)
        if kind is torch.Tensor and not vars(value):
            return self.reduce_plain(value)
        if (
            kind.__reduce_ex__ is not torch.Tensor.__reduce_ex__
            or kind.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
            or hasattr(kind, "__slots__")
        ):
            return NotImplemented
        return _rebuild_subclass, (value.as_subclass(torch.Tensor), kind, vars(value))

    def reduce_plain(self, tensor: torch.Tensor) -> tuple[Any, ...]:
        return reduce_tensor(tensor)


def reduce_tensor(tensor: torch.Tensor) -> tuple[Any, ...]:
    tensor = tensor.resolve_conj().resolve_neg()
    if not tensor.is_contiguous():
        # Keeps the order of the strides: a model's results can depend on the memory format.
        tensor = tensor.clone(memory_format=torch.preserve_format)
    memory = tensor.as_strided((tensor.numel(),), (1,)).view(torch.uint8).numpy().data
    return _rebuild_tensor, (
        pickle.PickleBuffer(memory),
        tensor.dtype,
        tuple(tensor.shape),
        tensor.stride(),
    )


def _rebuild_tensor(
    memory: Any, dtype: torch.dtype, shape: tuple[int, ...], strides: tuple[int, ...]
) -> torch.Tensor:
    if 0 in shape:
        return torch.empty(shape, dtype=dtype, device="cpu")
    return torch.frombuffer(memory, dtype=dtype).as_strided_(shape, strides)


def _rebuild_subclass(tensor: torch.Tensor, kind: Any, attributes: dict[str, Any]) -> Any:
    result = tensor.as_subclass(kind)
    vars(result).update(attributes)
    return result
