"""Keeps a loader's place through Lightning's checkpoints and reloads."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from torch.utils.data import DistributedSampler

from loaderd._errors import StateError
from loaderd.torch._epochs import states
from loaderd.torch._frameworks.lightning_internals import FitLoop
from loaderd.torch._orders.order import State

# A loader's state has its epoch's length as Lightning counted it, unless that is endless.
_BATCHES = "lightning_batches"


@contextlib.contextmanager
def beginning_pass(loader: Any) -> Iterator[None]:
    loop = FitLoop.calling("setup_data")
    is_reloaded = loop is not None and _keeper_of(loop).adopt(loader)
    yield
    if loop is not None and is_reloaded:
        # It calls `iter()` once more before the epoch.
        loader._driver.current.trial_deliveries = int(not _has_length(loader))


def state_to_save(loader: Any, held_ahead: bool) -> dict[str, Any] | None:
    """None unless Lightning is saving a checkpoint."""
    if (loop := FitLoop.calling("on_save_checkpoint")) is None:
        return None
    driver, trainer = loader._driver, loop.trainer
    held_ahead = held_ahead or loop.holds_a_batch()
    state = (driver.state_after_epoch if loop.has_ended_epoch() else driver.state)(held_ahead)
    if math.isfinite(trainer.num_training_batches):
        state[_BATCHES] = trainer.num_training_batches
    number = [each is loader for each in loop.loaders()] + [True]
    occasion = f"{number.index(True)}/{trainer.current_epoch}/{trainer.fit_loop.total_batch_idx}"
    return states.of_all_ranks(state, occasion)


def load_for_checkpoint(loader: Any, state: Any, strict: bool) -> bool:
    """False unless Lightning is loading one."""
    loop = FitLoop.calling("setup_data") or FitLoop.calling("on_run_start")
    if loop is None or not any(each is loader for each in loop.loaders()):
        return False
    if not states.is_ours(state):
        return True  # `on_train_start` refuses it, unless the epoch had ended
    _keeper_of(loop).saved_batches[id(loader)] = state.get(_BATCHES)
    _take_order_of(state, loader)
    if state["position"] > 0 or not _has_new_data(loader, state, loop):
        loader._driver.load_state(state, strict)
    else:
        loader._driver.take_over(state)
    return True


def _has_new_data(loader: Any, state: State, loop: FitLoop) -> bool:
    """A new epoch may well begin on it."""
    if loop.trainer.reload_dataloaders_every_n_epochs:
        return True
    try:
        loader._driver.check_identity(state)
    except StateError:
        return True
    return False


def _take_order_of(state: State, loader: Any) -> None:
    """Lightning gives several ranks a `DistributedSampler`, and one rank the loader's own order."""
    sampler, shuffle = loader.sampler, state.get("distributed_sampler")
    if shuffle is not None and loader._has_own_order and not loader._settings.shards:
        loader._replace_order(DistributedSampler(loader.dataset, 1, 0, **shuffle))
    elif type(sampler) is DistributedSampler and state["order"] in ("shuffled", "sequential"):
        shard = {"rank": sampler.rank, "world_size": sampler.num_replicas, "pad": "equal"}
        loader._replace_order(None, state["order"] == "shuffled", **shard)


def _has_length(loader: Any) -> bool:
    return not loader._driver.setup.is_stream or hasattr(loader.dataset, "__len__")


class _Keeper:
    """A callback of the Trainer's during one `fit`."""

    def __init__(self, loop: FitLoop) -> None:
        self._loop = loop
        self._loaders: dict[int, Any] = {}  # by their place among Lightning's
        self.saved_batches: dict[int, int | None] = {}  # by id, of those that have loaded a state

    def adopt(self, loader: Any) -> bool:
        """Returns whether it takes another's place, and so goes on with that one's seed."""
        loaders = self._loop.loaders()
        number = next((n for n, each in enumerate(loaders) if each is loader), None)
        if number is None:
            return False
        loader._driver.is_cycled = len(loaders) > 1
        earlier, self._loaders[number] = self._loaders.get(number), loader
        if earlier is None or earlier is loader:
            return earlier is not None
        self.saved_batches.pop(id(earlier), None)
        if id(loader) in self.saved_batches or not loader._driver.seed.is_drawn:
            return True
        state = earlier._driver.state_after_epoch(not _has_length(earlier))
        _take_order_of(state, loader)
        loader._driver.take_over(state)
        return True

    def on_train_start(self, trainer: Any, module: Any) -> None:
        loop, ours = self._loop, list(self._loaders.values())
        if not loop.is_resuming():
            return
        if unloaded := loop.unloaded_states():
            for loader, state in unloaded:
                if any(loader is each for each in ours):
                    loader.load_state_dict(state)
            loop.begin_pass_again()
        is_mid_epoch = loop.is_mid_epoch() and not loop.has_ended_epoch()
        for loader in ours:
            if is_mid_epoch and id(loader) not in self.saved_batches:
                _refuse_other_loaders_checkpoint(loader)
        self._recount(trainer.num_training_batches, is_mid_epoch)

    def _recount(self, batches: float, is_mid_epoch: bool) -> None:
        """Under another global batch size, the same place is another number of batches."""
        for loader in self._loaders.values():
            saved = self.saved_batches.get(id(loader), batches)
            if saved == batches or not math.isfinite(batches) or not _has_length(loader):
                continue
            if self._loop.has_ended_epoch():
                self._loop.set_batches_done(int(batches))
            elif is_mid_epoch and (len(self._loaders) == 1 or len(loader) == batches):
                done = loader._driver.steps_done()
                if done is not None or saved is not None:
                    self._loop.set_batches_done(min(done or 0, int(batches) - 1))

    def teardown(self, trainer: Any, module: Any, stage: str) -> None:
        trainer.callbacks = [each for each in trainer.callbacks if each is not self]
        for loader in self._loaders.values():
            loader._driver.is_cycled = False


def _keeper_of(loop: FitLoop) -> _Keeper:
    callbacks = loop.trainer.callbacks
    keeper = next((each for each in callbacks if isinstance(each, _Keeper)), None)
    if keeper is None:
        # Lightning comes as two packages, each with a base class of its own.
        keeper = type("LoaderdKeeper", (_Keeper, loop.callback_class()), {})(loop)
        loop.trainer.callbacks = [*callbacks, keeper]
    return keeper


def _refuse_other_loaders_checkpoint(loader: Any) -> None:
    if loader._settings.strict_resume:
        raise StateError(
            "this checkpoint was saved mid-epoch with another loader, and does not say which "
            "samples are left; finish the epoch with that loader, resume from an epoch's end, or "
            "pass strict_resume=False to the DataLoader to fill the epoch's steps with any samples"
        )
