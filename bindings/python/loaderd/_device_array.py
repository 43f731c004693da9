"""A batch's tensor on a GPU, for any framework that reads DLPack."""

from collections.abc import Callable
from typing import Any

from loaderd import _native

_DLPACK_CPU = 1
_DLPACK_CUDA = 2
_DLPACK_TYPES = {0: "int", 1: "uint", 2: "float", 4: "bfloat"}
_DLPACK_BOOL = 6
# The legacy default stream, on which `Loader` delivers, and "do not synchronise".
_NEEDS_NO_EVENT = (0, 1, -1)


def dtype_name(tensor: _native.Tensor) -> str:
    if tensor.type_code == _DLPACK_BOOL:
        return "bool"
    return f"{_DLPACK_TYPES[tensor.type_code]}{tensor.type_bits}"


class DeviceArray:
    """`torch.from_dlpack`, and the same function of CuPy or JAX, takes it without a copy."""

    def __init__(self, tensor: _native.Tensor, read: Callable[[_native.Tensor], Any]) -> None:
        self._tensor = tensor
        self._read = read
        self.shape = tuple(tensor.shape)
        self.dtype = dtype_name(tensor)
        self.device = f"cuda:{tensor.device}"

    def numpy(self) -> Any:
        """A copy on the host. It waits for the GPU."""
        return self._read(self._tensor)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise TypeError(f"this array is on {self.device}; its numpy() method makes a host copy")

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device})"

    def __dlpack_device__(self) -> tuple[int, int | None]:
        return _DLPACK_CUDA, self._tensor.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """The result is ready for work on `stream`."""
        if dl_device == (_DLPACK_CPU, 0) and copy is not False:
            return self._tensor.copy(True).to_dlpack()
        if dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"this array is on {self.device}, and is copied only to the host")
        tensor = self._tensor.copy(False) if copy else self._tensor
        if stream is not None and stream not in _NEEDS_NO_EVENT:
            tensor.use_on(stream)
        return tensor.to_dlpack()
