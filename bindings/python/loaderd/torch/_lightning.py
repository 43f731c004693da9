"""How far Lightning's training has come, which is not always how far it has read."""

import sys
from typing import Any

# From `state_dict` up to Lightning's loop, with room for subclasses of the loader.
_MAX_FRAMES = 8


def checkpointing_loop() -> Any:
    """The fit loop that is asking for a state, if any. Lightning passes loaders no argument."""
    frame: Any = sys._getframe(1)
    for _ in range(_MAX_FRAMES):
        if frame is None:
            break
        if frame.f_code.co_name == "on_save_checkpoint":
            loop = frame.f_locals.get("self")
            return loop if getattr(loop, "_data_fetcher", None) is not None else None
        frame = frame.f_back
    return None


def holds_a_batch(loop: Any) -> bool:
    """It reads one ahead when there is no length to tell it which batch is the last."""
    fetcher = loop._data_fetcher
    return fetcher.length is None and getattr(fetcher, "prefetch_batches", 0) == 1


def has_ended_epoch(loop: Any) -> bool:
    """It stops at the length or at `limit_train_batches`, and so may never exhaust the loader."""
    return bool(loop.epoch_loop.batch_progress.is_last_batch)
