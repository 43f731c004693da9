"""Turns Python arguments into the JSON that the C interface reads."""

import enum
import inspect
import json
import math
import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np

from loaderd import _native
from loaderd._errors import ArgumentError

# In JSON, "dataset" is the key that names a dataset's kind.
_PYTHON_NAMES = {"data": "dataset"}
_JSON_NAMES = {"dataset": "data"}
# An item takes two bytes of JSON at least.
_MAX_ITEMS = 32 << 20
# Nested lists as small as this are left to the library, which knows what each argument takes.
_FEW_ITEMS = 1000


class Described:
    """An op or a dataset: the name of its kind, and its arguments."""

    _KEY: ClassVar[str]
    __signature__: ClassVar[inspect.Signature]
    description: dict[str, Any]

    @classmethod
    def _name(cls, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        try:
            return cls.__signature__.bind(*args, **kwargs).arguments
        except TypeError as error:
            raise _SignatureError(f"{cls._kind()}{cls.__signature__}: {error}") from None

    @classmethod
    def _to_json_names(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        for name, value in arguments.items():
            if name not in ("dataset", "datasets"):
                _refuse_bulk(f"{cls._kind()}: {name}", value)
        return {_JSON_NAMES.get(name, name): value for name, value in arguments.items()}

    @classmethod
    def _kind(cls) -> str:
        """The catalog's name, also for a user's subclass."""
        return next(base.__name__ for base in cls.__mro__ if "__signature__" in vars(base))

    def __repr__(self) -> str:
        arguments = (f"{k}={v!r}" for k, v in self.description.items() if k != self._KEY)
        return f"{self._kind()}({', '.join(arguments)})"


class _SignatureError(ArgumentError, TypeError):
    pass


def _refuse_bulk(name: str, value: Any) -> None:
    """Refuses what no argument is, such as the samples themselves, before it is all converted."""
    if isinstance(value, str | bytes | Mapping | Described | type):
        return
    shape = _shape(value)
    if len(shape) > 1 and not (isinstance(value, list | tuple) and math.prod(shape) < _FEW_ITEMS):
        raise ArgumentError(
            f"{name} cannot be a {type(value).__name__} of shape {shape}; it takes no table or "
            "pixels. For images in memory, use loaderd.Arrays, and for other samples give "
            "loaderd.torch.DataLoader a torch Dataset"
        )
    if shape and shape[0] > _MAX_ITEMS:
        raise ArgumentError(
            f"{name} has {shape[0]} items, which is past the limit of 64 MiB of JSON"
        )


def _shape(value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple | range):
        return (len(value), *_shape(value[0])) if value else (0,)
    return tuple(value.shape) if isinstance(getattr(value, "shape", None), tuple) else ()


def to_plain(value: Any) -> Any:
    """`value` in the types of JSON."""
    if isinstance(value, enum.Enum):
        return to_plain(value.value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, Described):
        return value.description
    if isinstance(value, list | range) and set(map(type, value)) <= {int, str}:
        return list(value)  # millions of indices or paths
    if isinstance(value, bytes | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
        return np.dtype(value).name
    if type(value).__module__ == "torch" and type(value).__name__ in ("dtype", "device"):
        return str(value).removeprefix("torch.")
    if hasattr(value, "tolist"):
        return to_plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, set | frozenset):
        return [to_plain(item) for item in value]
    if isinstance(value, type) and issubclass(value, Described):
        raise ArgumentError(f"{value.__name__} is a class; write {value.__name__}(...)")
    hint = (
        f"; a native dataset takes the ops of loaderd.ops, and {value!r:.500} is not one. "
        "loaderd.torch.from_torchvision translates a torchvision transform if every step has an op"
        if callable(value)
        else ""
    )
    raise ArgumentError(f"a {type(value).__name__} cannot be an argument{hint}")


def to_json(value: Any) -> str:
    plain = to_plain(value)
    try:
        return json.dumps(plain, allow_nan=False, ensure_ascii=False).encode().decode()
    except UnicodeEncodeError as error:
        text = error.object[: error.end].rpartition('"')[2]
        raise ArgumentError(
            f"the name that begins {text!r} is not UTF-8; rename it, or give a symbolic link to it"
        ) from None
    except ValueError:
        raise ArgumentError(f"a number is not finite in {plain!r:.200}") from None


def to_count(name: str, value: Any, bits: int = 64) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        count = -1
    if not 0 <= count < 1 << bits:
        raise ArgumentError(f"{name} must be an integer from 0 to 2^{bits} - 1, not {value!r}")
    return count


Base = TypeVar("Base", bound=Described)


def make_classes(section: str, base: type[Base], module: str) -> dict[str, type[Base]]:
    """A class for each kind in the library's catalog, so that a kind is declared only once."""
    classes = {}
    for kind in json.loads(_native.catalog())[section]:
        parameters = [
            inspect.Parameter(
                _PYTHON_NAMES.get(parameter["name"], parameter["name"]),
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=parameter.get("default", inspect.Parameter.empty),
            )
            for parameter in kind["parameters"]
        ]
        namespace = {
            "__doc__": kind["summary"],
            "__module__": module,
            "__signature__": inspect.Signature(parameters),
        }
        classes[kind["name"]] = type(kind["name"], (base,), namespace)
    return classes
