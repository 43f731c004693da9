"""A transform whose steps run in the library where they can, and in Python where they cannot."""

import random
import threading
import weakref
from typing import TYPE_CHECKING, Any

import numpy as np
import torch

from loaderd import _pipeline
from loaderd._description import to_count
from loaderd._errors import ArgumentError
from loaderd._op import Op
from loaderd._torch_tensors import allocate_image, to_pixels
from loaderd.torch._randomness.generators import Generators, PrivateState, global_generators

if TYPE_CHECKING:
    from loaderd.torch._runs import Runs

# Kept apart, so that a loader that looks into a dataset for its state finds none here.
_runs: "weakref.WeakKeyDictionary[Pipeline, Runs]" = weakref.WeakKeyDictionary()
# The generators are the whole process's, so calls with a seed take turns.
_seeding = threading.RLock()


class Pipeline:
    """Gives what `transform` gives, faster. It is torchvision's, any function, or loaderd's ops.

    Its `repr` shows which steps run natively.
    """

    def __init__(self, transform: Any) -> None:
        self.transform: Any = transform.transform if type(transform) is Pipeline else transform
        steps = self.transform if isinstance(self.transform, list | tuple) else [self.transform]
        self._of_ops = None
        if steps and all(isinstance(step, Op) for step in steps):
            self._of_ops = _pipeline.Pipeline(steps)
        elif not all(step is None or callable(step) for step in steps):
            raise ArgumentError(
                "Pipeline takes a transform that can be called, a list of those, or a list of "
                "loaderd's ops alone, "
                f"not {self.transform!r:.200}"
            )

    def __call__(self, *inputs: Any, seed: int | None = None, **named: Any) -> Any:
        """The draws follow the global generators. A `seed` fixes them, and leaves those alone."""
        is_lone = len(inputs) == 1 and not named
        if not (is_lone or callable(self.transform)):
            raise ArgumentError(
                "a Pipeline of a list takes one image; for an image with its target, give it a "
                "v2.Compose"
            )
        if self._of_ops is not None:
            (image,) = inputs
            given = to_pixels(image) if isinstance(image, torch.Tensor) else image
            return self._of_ops._render(given, seed, allocate_image)
        if seed is not None:
            with _seeding, PrivateState(Generators(global_generators())):
                torch.default_generator.manual_seed(seed := to_count("seed", seed))
                random.seed(seed)
                np.random.seed(divmod(seed, 2**32))
                return self(*inputs, **named)
        runs = self._cut()
        if is_lone:
            return runs.apply(inputs[0])
        # An image with its target, which has to follow it.
        if inputs and runs.takes_as_file(inputs[0]):
            inputs = (runs.open(inputs[0]), *inputs[1:])
        return self.transform(*inputs, **named)

    def __repr__(self) -> str:
        if self._of_ops is not None:
            names = (op["op"] for op in self._of_ops.description["transform"])
            return f"Pipeline(\n    native: {', '.join(names)}\n)"
        return "".join(["Pipeline(\n", *(f"    {run}\n" for run in self._cut().describe()), ")"])

    def _cut(self) -> "Runs":
        from loaderd.torch._runs import Runs  # imports torchvision

        runs = _runs.get(self)
        if runs is None or not runs.watch.is_still(self.transform):
            runs = _runs[self] = Runs(self.transform)
        return runs
