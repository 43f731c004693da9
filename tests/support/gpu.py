"""The fake device of tests/gpu/fake, and what tests of GPUs share."""

import ctypes
import enum
import gc

import numpy as np
import pytest

import loaderd
from support.data import ROOT

FAKE_MODULE = ROOT / "build" / "tests" / "gpu" / "libloaderd-fake-cuda.so"
both_ways = pytest.mark.parametrize("decodes", [False, True], ids=["upload", "decode"])


class Pace(enum.IntEnum):
    EAGER = 0
    RANDOM = 1
    ONLY_WHEN_WAITED_FOR = 2


def _structure(names):
    fields = [(name, ctypes.c_int64) for name in names.split()]
    return ctypes.POINTER(type("Structure", (ctypes.Structure,), {"_fields_": fields}))


def address_in(capsule):
    prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    managed = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_void_p.from_address(managed).value


class Fake:
    def __init__(self):
        self._library = library = ctypes.CDLL(str(FAKE_MODULE))
        library.fake_settings.restype = _structure(
            "own_pace default_pace device_count memory_limit miscomputes refuses_pins"
        )
        library.fake_counts.restype = _structure(
            "used_devices device_bytes pinned_bytes pageable_bytes handles faults"
        )
        library.fake_stream.argtypes = [ctypes.c_int64]
        library.fake_stream.restype = ctypes.c_void_p
        library.fake_read.argtypes = [ctypes.c_void_p] * 4
        self.settings = library.fake_settings().contents
        self.counts = library.fake_counts().contents
        self.counts.used_devices = self.counts.pageable_bytes = self.counts.faults = 0
        self.stream = library.fake_stream
        library.fake_destroy_stream.argtypes = [ctypes.c_void_p]
        self.destroy_stream = library.fake_destroy_stream
        self.finish = library.fake_finish
        self._defaults = bytes(self.settings)
        self._targets = []

    def read_later(self, array, stream=None, **request):
        """As a framework would: takes a DeviceArray by DLPack, and queues a kernel."""
        capsule = array.__dlpack__(**{"stream": stream, **request})
        return self.read_capsule_later(capsule, array, stream)

    def read_capsule_later(self, capsule, array, stream):
        data = address_in(capsule)
        self._targets.append(result := np.zeros(array.shape, array.dtype))
        self._library.fake_read(result.ctypes.data, data, result.nbytes, stream)
        return result

    def close(self):
        self.finish()
        if self.counts.handles or self.counts.device_bytes:
            gc.collect()
            self.finish()
        ctypes.memmove(ctypes.addressof(self.settings), self._defaults, len(self._defaults))


def contents(batch):
    """A batch of either device in a form that can be compared bit for bit."""

    def describe(value):
        if isinstance(value, loaderd.DeviceArray):
            value = value.numpy()
        if isinstance(value, list):
            return value
        return str(value.dtype), value.shape, loaderd._native.hash(0, value.reshape(-1).view("u1"))

    return {name: describe(value) for name, value in batch.items()}


def outcomes(loader):
    """One pass: each batch's contents, or its error."""
    result, batches = [], iter(loader)
    while True:
        try:
            result.append(contents(next(batches)))
        except StopIteration:
            return result
        except loaderd.DataError as error:
            result.append(str(error))


def expected(data, batch_size, **options):
    with loaderd.Loader(data, batch_size, num_workers=0, **options) as loader:
        return outcomes(loader)
