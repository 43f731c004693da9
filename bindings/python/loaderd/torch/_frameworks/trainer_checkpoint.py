"""A loader's place in a checkpoint of the Hugging Face `Trainer`."""

import json
import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from loaderd._errors import StateError
from loaderd.torch._epochs import states
from loaderd.torch._frameworks.prepared import PreparedLoader

FILE_NAME = "loaderd_state.pt"


def _length_of(loader: PreparedLoader) -> int | None:
    try:
        return len(loader)
    except TypeError:
        return None


def save_place(folder: str, loader: PreparedLoader, args: Any, trainer_state: Any) -> None:
    state = states.of_all_ranks(loader.state_dict(), f"trainer/{trainer_state.global_step}")
    if args.should_save:
        os.makedirs(folder, exist_ok=True)
        torch.save(state, os.path.join(folder, FILE_NAME))


@dataclass(frozen=True)
class Resumption:
    """The Trainer would work out its place from its count of steps, with today's batch size."""

    epoch: int
    updates_done: int  # of that epoch's, as they are counted now
    updates_an_epoch: int | None  # None if the loader has no length
    global_step: int
    args: Any

    @staticmethod
    def load(
        folder: str, loader: PreparedLoader, args: Any, updates_an_epoch: int, strict: bool
    ) -> "Resumption | None":
        """None if the count of steps has to do."""
        saved = json.loads(Path(folder, "trainer_state.json").read_text())
        length, file = _length_of(loader), Path(folder, FILE_NAME)
        if not file.exists():
            if strict and (length is None or saved["epoch"] % 1 > 0):
                raise StateError(
                    f"{folder} was saved mid-epoch with no {FILE_NAME}, so it does not say which "
                    "samples are left. If the stock Trainer saved it, finish the epoch with that, "
                    "or set ignore_data_skip=True to begin the epoch again. If loaderd 0.1.0 did, "
                    "set trainer.strict_resume = False and keep the batch size and worker count"
                )
            if not strict:
                return None
            loader.set_epoch(round(saved["epoch"]))
        else:
            loader.load_state_dict(torch.load(file, weights_only=True), strict)
        driver = loader.base_dataloader._driver
        (epoch, position), done = driver.handle.places().present, driver.steps_done()
        if done is None:  # batches of any size, which the Trainer has counted itself
            done = round(saved["epoch"] % 1 * (length or 0)) if position else 0
        updates = done // args.gradient_accumulation_steps
        if length is not None and position > 0 and updates >= updates_an_epoch:
            # The Trainer ends an epoch at the length, even if a stream has more.
            epoch, updates = epoch + 1, 0
            loader.set_epoch(epoch)
        per_epoch = None if length is None else updates_an_epoch
        return Resumption(epoch, updates if per_epoch else 0, per_epoch, saved["global_step"], args)

    @property
    def place(self) -> tuple[int, int]:
        return self.epoch, self.updates_done * self.args.gradient_accumulation_steps

    def totals(self, epochs: int, max_steps: int) -> tuple[int, int]:
        """The run's epochs and steps, if what is left of them is taken at today's batch size."""
        if self.updates_an_epoch is None:
            return epochs, max_steps
        done = self.epoch * self.updates_an_epoch + self.updates_done
        if self.args.max_steps < 0:
            return epochs, max_steps + self.global_step - done
        return math.ceil((max_steps + done - self.global_step) / self.updates_an_epoch), max_steps
