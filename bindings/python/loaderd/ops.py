"""The transforms of native datasets, with torchvision's names and arguments."""

from typing import TYPE_CHECKING, Any

from loaderd import _native
from loaderd._description import Described, make_classes, to_json, to_plain

# Pillow's constants, which torchvision takes too.
_FILTER_NAMES = {0: "nearest", 2: "bilinear", 3: "bicubic"}


class Op(Described):
    """One step of a `transform`. Its arguments are checked when it is made."""

    _KEY = "op"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self.description = {self._KEY: self._kind(), **to_plain(self._bind(args, kwargs))}
        if type(number := self.description.get("interpolation")) is int:
            self.description["interpolation"] = _FILTER_NAMES.get(number, number)
        _native.check_op(to_json(self))


_CLASSES = make_classes("ops", Op, __name__)
globals().update(_CLASSES)
__all__ = ["Op"]
__all__ += list(_CLASSES)

if TYPE_CHECKING:

    def __getattr__(name: str) -> type[Op]: ...
