"""How far Lightning's training has come, which is not always how far it has read."""

import sys
from typing import Any

# From the loader up to Lightning's loop, with room for subclasses of the loader.
_MAX_FRAMES = 16


def calling_loop(method: str) -> Any:
    """The loop whose `method` is calling, if any. Lightning passes loaders no argument."""
    frame: Any = sys._getframe(1)
    for _ in range(_MAX_FRAMES):
        if frame is None:
            break
        if frame.f_code.co_name == method:
            loop = frame.f_locals.get("self")
            return loop if getattr(loop, "_data_fetcher", None) is not None else None
        frame = frame.f_back
    return None


def unloaded_state(loader: Any) -> Any:
    """Lightning saves a state at the end of an epoch too, but does not load it when it resumes."""
    loop = calling_loop("setup_data")
    states = getattr(loop, "_combined_loader_states_to_load", None)
    if not states or not getattr(loop, "is_resuming", False):
        return None
    stateful = [each for each in loop._combined_loader.flattened if hasattr(each, "state_dict")]
    return next((s for each, s in zip(stateful, states, strict=False) if each is loader), None)


def holds_a_batch(loop: Any) -> bool:
    """It reads one ahead when there is no length to tell it which batch is the last."""
    fetcher = loop._data_fetcher
    return fetcher.length is None and getattr(fetcher, "prefetch_batches", 0) == 1


def has_ended_epoch(loop: Any) -> bool:
    """It stops at the length or at `limit_train_batches`, and so may never exhaust the loader."""
    return bool(loop.epoch_loop.batch_progress.is_last_batch)
