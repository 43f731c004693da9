"""Takes the arrays that `Arrays` is given apart into pixels and what JSON can hold."""

import os
from typing import Any

import numpy as np

from loaderd._errors import ArgumentError


def has_pixels_in_memory(description: dict[str, Any]) -> bool:
    """If so, the description is not enough to open the dataset."""
    parts = [description["data"]] if "data" in description else description.get("datasets", [])
    return isinstance(description.get("images"), dict) or any(map(has_pixels_in_memory, parts))


def take_pixels(arguments: dict[str, Any]) -> Any:
    """Leaves the images' shape in their place. None if they are in a file."""
    if getattr(arguments.get("labels"), "shape", ())[1:] == (1,):
        arguments["labels"] = arguments["labels"][:, 0]
    if len(getattr(arguments.get("labels"), "shape", ())) > 1:
        raise ArgumentError("Arrays: the labels must be one class number an image, as argmax gives")
    if isinstance(given := arguments["images"], str | bytes | os.PathLike):
        return None
    try:
        pixels = np.asarray(given)
    except (ValueError, TypeError) as error:
        raise ArgumentError(f"Arrays: the images are not one array on the CPU: {error}") from None
    if pixels.dtype != np.uint8:
        raise ArgumentError(
            f"Arrays: the images must be uint8, with levels from 0 to 255, and not {pixels.dtype}"
        )
    arguments["images"] = {"shape": pixels.shape}
    return np.ascontiguousarray(pixels)
