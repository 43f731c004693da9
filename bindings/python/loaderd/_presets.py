"""A class for each kind of native dataset."""

from loaderd._dataset import KINDS

globals().update(KINDS)
__all__ = list(KINDS)
