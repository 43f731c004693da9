"""Seeds, saves and restores the generators of Python, NumPy and torch.

Each library's own seeding costs more than making a small sample, so the three Mersenne Twisters
have their state written in place.
"""

import collections
import ctypes
import functools
import random
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from loaderd._description import to_plain
from loaderd._native import Key, Twisters
from loaderd.torch._objects.quick_hash import quick_hash
from loaderd.torch._torch_internals import address_of

_WORDS = 624

# Of a twister's words, of its position, and of its seed or 0.
Addresses = tuple[int, int, int]


class _CPythonTwister(ctypes.Structure):
    _fields_ = (("position", ctypes.c_int), ("words", ctypes.c_uint32 * _WORDS))


class _NumpyTwister(ctypes.Structure):
    _fields_ = (("words", ctypes.c_uint32 * _WORDS), ("position", ctypes.c_int))


def _twister_inside(generator: random.Random) -> _CPythonTwister | None:
    """Its state, if this interpreter keeps it where CPython always has."""
    if type(generator).__basicsize__ < object.__basicsize__ + ctypes.sizeof(_CPythonTwister):
        return None
    twister = _CPythonTwister.from_address(id(generator) + object.__basicsize__)
    found = (*twister.words[:], twister.position) == random.Random.getstate(generator)[1]
    return twister if found else None


def _addresses_in(twister: Any) -> Addresses:
    start, kind = ctypes.addressof(twister), type(twister)
    return start + kind.words.offset, start + kind.position.offset, 0


class _Python:
    def __init__(self, generator: random.Random) -> None:
        self._generator = generator
        self._inside = _twister_inside(generator)
        self._words = (self._inside or _CPythonTwister()).words

    def addresses(self) -> Addresses | None:
        return _addresses_in(self._inside) if self._inside else None

    def seed(self, key: Key, name: str) -> None:
        key.fill_twister32(name, self._words)
        if self._inside is None:
            self._generator.setstate((3, (*self._words[:], _WORDS), None))
        else:
            self._inside.position = _WORDS
            self._generator.gauss_next = None  # type: ignore[attr-defined]

    def save(self) -> Any:
        return self._generator.getstate()

    def restore(self, state: Any) -> None:
        version, words, gauss = state
        self._generator.setstate((version, tuple(words), gauss))


class _NumpyBits:
    """Any bit generator but the Mersenne Twister."""

    def __init__(self, bits: Any) -> None:
        self._bits = bits

    def addresses(self) -> Addresses | None:
        return None

    def seed(self, key: Key, name: str) -> None:
        words = key.bits(name, 4)
        kind = type(self._bits)
        if kind not in (np.random.PCG64, np.random.PCG64DXSM):
            self._bits.state = kind(words).state
            return
        self._bits.state = {
            "bit_generator": kind.__name__,
            "state": {"state": words[0] << 64 | words[1], "inc": words[2] << 64 | words[3] | 1},
            "has_uint32": 0,
            "uinteger": 0,
        }

    def save(self) -> Any:
        return to_plain(self._bits.state)

    def restore(self, state: Any) -> None:
        self._bits.state = state


class _NumpyTwisterBits:
    def __init__(self, bits: np.random.MT19937) -> None:
        self._bits = bits  # owns the memory below
        self._twister = _NumpyTwister.from_address(bits.ctypes.state_address)
        self._words = self._twister.words
        self._bytes = memoryview(self._twister).cast("B")

    def addresses(self) -> Addresses | None:
        return _addresses_in(self._twister)

    def seed(self, key: Key, name: str) -> None:
        key.fill_twister32(name, self._words)
        self._twister.position = _WORDS

    def save(self) -> Any:
        return bytearray(self._bytes)

    def restore(self, state: Any) -> None:
        self._bytes[:] = bytes(state)
        # A state can come from a file, and NumPy indexes with this unchecked.
        self._twister.position = min(max(self._twister.position, 0), _WORDS)


def _numpy_bits(bits: Any) -> _NumpyBits | _NumpyTwisterBits:
    return _NumpyTwisterBits(bits) if isinstance(bits, np.random.MT19937) else _NumpyBits(bits)


class _NumpyLegacy:
    """A `RandomState`: a bit generator, and perhaps the second of a pair of normal draws."""

    def __init__(self, generator: Any) -> None:
        self._generator = generator
        self._raw_bits = generator._bit_generator
        self._bits = _numpy_bits(self._raw_bits)

    def addresses(self) -> Addresses | None:
        return self._bits.addresses()

    def seed(self, key: Key, name: str) -> None:
        self._bits.seed(key, name)
        self._forget_normal()

    def save(self) -> Any:
        # `get_state` is slow. A normal draw that uses no bits shows that one was kept.
        bits = self._bits.save()
        normal = self._generator.standard_normal()
        state = (bits, normal if self._bits.save() == bits else None)
        self.restore(state)
        return state

    def restore(self, state: Any) -> None:
        bits, normal = state
        self._bits.restore(bits)
        self._forget_normal()
        if normal is not None:
            self._generator.set_state({**self._raw_bits.state, "has_gauss": 1, "gauss": normal})

    def _forget_normal(self) -> None:
        np.random.RandomState.__init__(self._generator, self._raw_bits)


class _Torch:
    """Sets the whole state: `manual_seed` would keep only 32 bits of the key."""

    # The format of `get_state`: seed, draws left, whether seeded, position, then the words.
    _HEAD = struct.Struct("=QiiQ")

    def __init__(self, generator: torch.Generator) -> None:
        self._generator = generator
        self._state = torch.Generator().manual_seed(0).get_state()
        memory = self._state.numpy().data
        self._seed = memory[:8].cast("Q")
        self._words = memory[self._HEAD.size :][: _WORDS * 8]

    def addresses(self) -> Addresses | None:
        if (offset := _torch_twister_offset()) is None:
            return None
        start = address_of(self._generator) + offset
        return start + _TORCH_HEAD.size, start + 8, start

    def seed(self, key: Key, name: str) -> None:
        self._seed[0] = key.fill_twister64(name, self._words) >> 1
        self._generator.set_state(self._state)

    def save(self) -> Any:
        return self._generator.get_state()

    def restore(self, state: Any) -> None:
        self._generator.set_state(torch.as_tensor(state, dtype=torch.uint8, device="cpu"))


# What comes before the words in torch's C++ twister: seed, draws left, whether seeded, position.
_TORCH_HEAD = struct.Struct("=Qi?3xI")


@functools.cache
def _torch_twister_offset() -> int | None:
    """Where it lies in a generator, if this version of torch keeps it as others have."""
    generator = torch.Generator()
    _Torch(generator).seed(Key(1, 2, 3, 4, 5), "layout")
    words = generator.get_state()[_Torch._HEAD.size :][:32].view(torch.int64).tolist()
    memory = ctypes.string_at(address_of(generator), 512)
    offset = memory.find(struct.pack("=4I", *words)) - _TORCH_HEAD.size
    head = (generator.initial_seed(), 1, True, 0)
    return offset if offset >= 0 and _TORCH_HEAD.unpack_from(memory, offset) == head else None


_Adapter = _Python | _NumpyBits | _NumpyTwisterBits | _NumpyLegacy | _Torch


def is_generator(value: Any) -> bool:
    if torch.Generator in type(value).__mro__:  # its `isinstance` is slow
        return bool(value.device.type == "cpu")
    kinds = (random.Random, np.random.RandomState, np.random.BitGenerator)
    return isinstance(value, kinds) and not isinstance(value, random.SystemRandom)


def _adapt(generator: Any) -> _Adapter:
    if isinstance(generator, random.Random):
        return _Python(generator)
    if isinstance(generator, torch.Generator):
        return _Torch(generator)
    if isinstance(generator, np.random.RandomState):
        return _NumpyLegacy(generator)
    return _numpy_bits(generator)


def global_generators() -> dict[str, Any]:
    return {
        "random": random.random.__self__,  # type: ignore[attr-defined]
        "numpy": np.random.random_sample.__self__,  # type: ignore[attr-defined]
        "torch": torch.default_generator,
    }


def state_hash(generator: Any) -> int:
    return quick_hash((type(generator).__name__, _adapt(generator).save()))


class Generators:
    """Generators by name. The name picks a generator's stream, so no other disturbs its draws."""

    def __init__(self, generators: Mapping[str, Any], streams: Mapping[str, str] = {}) -> None:
        """`streams` has the names of those that take another's stream."""
        self._adapters = {name: _adapt(generator) for name, generator in generators.items()}
        self._twisters = Twisters()
        self._in_place: list[tuple[Any, str]] = []
        self._others: list[tuple[Any, str]] = []
        places = {name: adapter.addresses() for name, adapter in self._adapters.items()}
        users = collections.Counter(places.values())
        for name, adapter in self._adapters.items():
            stream = streams.get(name, name)
            # Where several share a twister, the last to seed it must always be the same.
            if addresses := places[name] if users[places[name]] == 1 else None:
                self._twisters.add(stream, *addresses)
            (self._in_place if addresses else self._others).append((adapter.seed, stream))

    def seed(self, key: Key) -> None:
        for number in self._twisters.seed(key):
            seed, stream = self._in_place[number]
            seed(key, stream)
            self._twisters.note_seeded(number)
        for seed, stream in self._others:
            seed(key, stream)

    def save(self) -> dict[str, Any]:
        return {name: adapter.save() for name, adapter in self._adapters.items()}

    def restore(self, states: Mapping[str, Any]) -> None:
        """Takes all or part of what `save` gave, also after a trip through JSON."""
        for name, adapter in self._adapters.items():
            if name in states:
                adapter.restore(states[name])


def changed_states(before: Mapping[str, Any], after: Mapping[str, Any]) -> dict[str, Any]:
    """Of two results of `Generators.save`."""

    def differ(first: Any, second: Any) -> bool:
        return not first.equal(second) if isinstance(first, torch.Tensor) else bool(first != second)

    return {name: state for name, state in after.items() if differ(before[name], state)}


class PrivateState:
    """Code run `with` it goes on from where it last left the generators, unseen by the trainer."""

    def __init__(self, generators: Generators) -> None:
        self._generators = generators
        self.inner: dict[str, Any] = {}
        self._outer: dict[str, Any] = {}

    def __enter__(self) -> None:
        self._outer = self._generators.save()
        self._generators.restore(self.inner)

    def __exit__(self, *_: object) -> None:
        self.inner = self._generators.save()
        self._generators.restore(self._outer)


def seed_as_torch_does(generators: Generators, key: Key) -> int:
    """Seeds the global generators for worker `key.index`, and returns `WorkerInfo.seed`."""
    generators.seed(key)
    worker_seed = base_seed(key) + key.index
    torch.default_generator.manual_seed(worker_seed)
    return worker_seed


def seed_from_bases(generators: Mapping[str, Any], bases: Mapping[str, tuple[int, int]]) -> None:
    for name, (base, epoch) in bases.items():
        Generators({name: generators[name]}).seed(Key(base, epoch, 0, 0, 0))


def base_seed(key: Key) -> int:
    """The same in all workers."""
    return Key(key.seed, key.epoch, 0, 0, 0).bits("base seed", 1)[0] >> 2
