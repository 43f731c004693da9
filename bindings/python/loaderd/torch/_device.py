"""Batches on a GPU, in memory that torch's own allocator tracks."""

import copy
import dataclasses
import io
import pickle
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import torch

from loaderd import _native
from loaderd._errors import DeviceError
from loaderd.torch._making import pickling


def device_option(device: Any) -> Any:
    """`device` for the library. As in torch, "cuda" is the current device and 1 is "cuda:1"."""
    if isinstance(device, int) and not isinstance(device, bool):
        return f"cuda:{device}"
    if str(device).lower() != "cuda":
        return "cpu" if device is None else device
    # Asking would start CUDA, and until it has started nobody has chosen a device.
    return f"cuda:{torch.cuda.current_device() if torch.cuda.is_initialized() else 0}"  # type: ignore[no-untyped-call]


def is_gpu(device: Any) -> bool:
    return str(device_option(device)).lower().startswith("cuda")


def allocate(size: int, index: int) -> tuple[int, torch.Tensor]:
    """For the library, on the current stream: an address, and what keeps it."""
    memory = torch.empty(size, dtype=torch.uint8, device=_torch_device(index))
    return memory.data_ptr(), memory


class Gpu:
    """The GPU that an open loader delivers to."""

    def __init__(self, option: Any) -> None:
        self._device = _torch_device(int(str(option).partition(":")[2]))

    def stream(self) -> int:
        return _current_stream(self._device)

    def move(self, batch: Any) -> Any:
        """Moves what the library has not uploaded."""
        return map_movable(batch, lambda item: item.to(self._device))


def _torch_device(index: int) -> torch.device:
    if torch.version.cuda is None:
        raise DeviceError(f"torch {torch.__version__} was built without CUDA")
    return torch.device("cuda", index)


def _current_stream(device: torch.device) -> int:
    return torch.cuda.current_stream(device).cuda_stream


def map_movable(value: Any, change: Callable[[Any], Any]) -> Any:
    """Applies `change` to each tensor, or other object with a `to` method, inside `value`."""
    if isinstance(value, str | bytes | int | float | type):
        return value
    if not isinstance(value, Mapping) and callable(getattr(value, "to", None)):
        return change(value)
    if isinstance(value, Mapping):
        items = dict(value)
    elif isinstance(value, list | tuple):
        items = dict(enumerate(value))
    elif dataclasses.is_dataclass(value):
        items = {
            field.name: getattr(value, field.name, None) for field in dataclasses.fields(value)
        }
    else:
        return value
    mapped = {key: map_movable(item, change) for key, item in items.items()}
    changed = {key: item for key, item in mapped.items() if item is not items[key]}
    return _rebuild(value, mapped, changed) if changed else value


def _rebuild(value: Any, items: dict[Any, Any], changed: dict[Any, Any]) -> Any:
    kind: Any = type(value)
    if isinstance(value, tuple):
        return kind(*items.values()) if hasattr(value, "_fields") else kind(items.values())
    if isinstance(value, Mapping) and not isinstance(value, MutableMapping):
        return kind(items)
    result = copy.copy(value)
    for key, item in changed.items():
        if isinstance(result, list | MutableMapping):
            result[key] = item
        else:
            object.__setattr__(result, key, item)  # also for a frozen dataclass
    return result


def pack(batch: Any) -> list[Any]:
    """A pickle of all that stays on the host, then the memory of each tensor to upload."""
    stream = io.BytesIO()
    pickler = _Pickler(stream)
    map_movable(batch, pickler.choose)
    pickler.dump(batch)
    return [stream.getbuffer(), *pickler.memories]


def unpack(tensors: Sequence[_native.Tensor]) -> Any:
    return _Unpickler(tensors).load()


class _Pickler(pickling.Pickler):
    def __init__(self, stream: io.BytesIO) -> None:
        super().__init__(stream, protocol=5)
        self.memories: list[Any] = []
        self._layouts: dict[torch.Tensor, tuple[Any, ...]] = {}  # tensors hash by identity

    def choose(self, item: Any) -> Any:
        is_plain = type(item) is torch.Tensor and pickling.is_dense(item) and not vars(item)
        if is_plain and item.numel() > 0 and item not in self._layouts:
            _, (memory, *layout) = pickling.reduce_tensor(item)
            self.memories.append(memory)
            self._layouts[item] = (len(self.memories), *layout)
        return item

    def persistent_id(self, value: Any) -> Any:
        return self._layouts.get(value) if type(value) is torch.Tensor else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, tensors: Sequence[_native.Tensor]) -> None:
        super().__init__(io.BytesIO(tensors[0].numpy().data))
        self._tensors = tensors

    def persistent_load(self, layout: Any) -> torch.Tensor:
        number, dtype, shape, strides = layout
        memory: torch.Tensor = self._tensors[number].allocation
        return memory.view(dtype).as_strided(shape, strides)
