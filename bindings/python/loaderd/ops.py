"""The transforms of native datasets, with torchvision's names and arguments."""

from loaderd._description import make_classes
from loaderd._op import Op

_CLASSES = make_classes("ops", Op, __name__)
globals().update(_CLASSES)
__all__ = ["Op"]
__all__ += list(_CLASSES)
