"""Where a loader is in its epochs, and how it is saved there or brought elsewhere."""

import copy
import dataclasses
import functools
import threading
from collections.abc import Callable
from typing import Any

from loaderd import _native
from loaderd._description import to_count
from loaderd.torch._epochs import states
from loaderd.torch._epochs.dataset_state import DatasetState
from loaderd.torch._epochs.epoch_pass import Bookmark, Pass, Place
from loaderd.torch._epochs.native_loader import NativeLoader
from loaderd.torch._orders.order import Order, State
from loaderd.torch._orders.sampler_order import SamplerOrder
from loaderd.torch._orders.stream_order import StreamOrder
from loaderd.torch._orders.user_sampler import UserSampler
from loaderd.torch._randomness.loader_seed import LoaderSeed
from loaderd.torch._settings import Setup


@dataclasses.dataclass
class _Loaded:
    """A state that no batch has been delivered from yet."""

    state: State
    place: Place
    is_strict: bool
    is_used: bool = False  # a pass has begun there, and has moved the user's objects on


class Whereabouts:
    def __init__(self, read_setup: Callable[[], Setup], seed: LoaderSeed) -> None:
        self._read_setup = read_setup
        self.setup = read_setup()
        self.seed = seed
        self.owns_generators = functools.partial(_is_trainer, threading.current_thread())
        self.order = order_of(self.setup, seed)
        self.native = NativeLoader(self.setup, self.order, seed.value, self.owns_generators)
        self.dataset_state = DatasetState()
        # The driver of the iterator that gave the last batch, if the loader had left it behind.
        self.branch: Whereabouts | None = None
        # A framework that cycles this loader counts fewer epochs than the loader has had.
        self.is_cycled = False
        self.current: Pass | None = None
        self._loaded: _Loaded | None = None
        self._is_epoch_chosen = False
        self._earlier_digest = 0

    @property
    def handle(self) -> _native.Loader:
        return self.native.handle

    @property
    def digest(self) -> int:
        return self.handle.progress().digest + self._earlier_digest

    @property
    def _is_strict(self) -> bool:
        return self.setup.settings.strict_resume if self._loaded is None else self._loaded.is_strict

    def follow_sampler(self) -> None:
        if (epoch := self.order.take_new_epoch()) is not None:
            self.choose_epoch(epoch)

    def set_epoch(self, epoch: int) -> None:
        self.order.set_epoch(to_count("epoch", epoch))
        self.choose_epoch(epoch)

    def choose_epoch(self, epoch: int) -> None:
        run, chosen = self.current, to_count("epoch", epoch)
        if self.is_cycled:
            chosen = max(chosen, self.handle.places().upcoming[0])
        self.handle.set_epoch(chosen)
        was_shifted = self.seed.first_epoch > 0
        self.seed.count_epochs_from_zero()
        self._is_epoch_chosen = True
        if self._loaded is not None and self._loaded.place[0] != chosen:
            self._loaded = None
        if run is None:
            return
        run.earlier = None
        is_other = chosen != run.epoch or was_shifted or self.order.began_in_other(epoch)
        if run.is_open and run.deliveries == 0 and is_other:
            self.order.undo_pass()
            run.is_open = False

    def seek(self, place: Place) -> None:
        self._leave_pass()
        self.handle.seek(place)
        self._loaded = None

    def bookmark(self, place: Place | None = None) -> Bookmark:
        """Of the pass under way, or of a place after it."""
        run, present = self.current, self.handle.places().present
        if run is not None and run.is_open and place in (None, present):
            return Bookmark(present, self.order.mark(present[1]), self.dataset_state.of_workers)
        keeps = self.setup.persistent_workers
        return Bookmark(place or present, None, self.dataset_state.of_workers if keeps else ())

    def state(self, held_ahead: bool = False, at: Bookmark | None = None) -> dict[str, Any]:
        self.follow_sampler()
        if self.branch is not None:
            return self.branch.state(held_ahead)
        self.seed.settle()
        if self._loaded is not None and self._loaded.place[1] > 0:
            state = copy.deepcopy(dict(self._loaded.state))
        else:
            state = self._describe(at or self._saved_bookmark(held_ahead))
        return state | self.dataset_state.describe_contents(self.setup)

    def state_after_epoch(self, held_ahead: bool) -> dict[str, Any]:
        """For a framework that ends an epoch without exhausting the loader."""
        epoch, position = self._saved_bookmark(held_ahead).place
        return self.state(held_ahead, self.bookmark((epoch + 1, 0)) if position > 0 else None)

    def _saved_bookmark(self, held_ahead: bool) -> Bookmark:
        run = self.current
        if run is not None and run.is_open:
            if held_ahead and run.earlier is not None:
                return run.earlier
            is_owed = run.held not in ([], [None]) or run.must_go_back or run.has_failed
            if run.pending is not None and is_owed:
                return run.pending
            if run.pending is None:
                self.order.find_end()
        return self.bookmark(self.handle.places().saved)

    def _describe(self, bookmark: Bookmark) -> dict[str, Any]:
        return {
            **self.native.state_at(bookmark.place),
            "seed": self.seed.value,
            **self.seed.describe(),
            **self.order.describe(bookmark.mark),
            **self.dataset_state.describe(self.setup, bookmark.worker_states),
        }

    def _state_of(self, run: Pass | None) -> dict[str, Any] | None:
        if run is None or not (run.is_live and run.is_open):
            return None
        return self._describe(run.pending if run.held and run.pending else self.bookmark())

    def _leave_pass(self) -> None:
        if self.current is not None:
            self.current.leave(self._state_of(self.current))
        self.current = self.branch = None

    def load_state(self, state: State, strict: bool) -> None:
        self._follow_setup()
        self.follow_sampler()
        # A state that is refused must leave the loader as it was.
        order, state, native = self._read(state, strict, checks_identity=strict)
        if strict:
            self.dataset_state.check_contents(state, self.setup)
            self.dataset_state.check_workers(state, self.setup)
        place = native.handle.places().present
        self._leave_pass()
        order.restore(strict)
        self.dataset_state.restore(state, self.setup, in_trainer=True)
        self.seed.load(state)
        self.order, self._loaded = order, _Loaded(state, place, strict)
        self._switch_to(native, place)

    def check_identity(self, state: State) -> None:
        """Raises what a strict load would about the dataset, the pipeline and the kind of order."""
        self._follow_setup()
        self.dataset_state.check_contents(
            self._read(state, False, checks_identity=True)[1], self.setup
        )

    def _read(
        self, state: State, strict: bool, checks_identity: bool
    ) -> tuple[Order, State, NativeLoader]:
        state = states.for_this_rank(state)
        order, state = self.order.read(state, self.setup, self.seed, strict)
        native = self._new_native(order)
        native.load_state(states.librarys_part(state), checks_identity)
        return order, state, native

    def take_over(self, state: State) -> None:
        """From a loader of other data: its seed, and the epoch that it was about to begin."""
        state = states.for_this_rank(state)
        self.seed.load(state)
        self.seek((state["epoch"], 0))

    def _go_back(self, bookmark: Bookmark) -> None:
        state = self._describe(bookmark)
        self._loaded = _Loaded(state, bookmark.place, self._is_strict)
        self.order, _ = self.order.read(state, self.setup, self.seed, strict=False)
        self.order.restore(self._loaded.is_strict)
        self.dataset_state.restore(state, self.setup, in_trainer=False)
        self.native.pause()
        self.handle.seek(bookmark.place)

    def _follow_setup(self) -> None:
        """Loaders that never end swap their batch sampler after they have been made."""
        self.setup = self._read_setup()
        if not self.order.suits(self.setup):
            self.order = order_of(self.setup, self.seed)

    def _new_native(self, order: Order) -> NativeLoader:
        return NativeLoader(self.setup, order, self.seed.value, self.owns_generators)

    def _switch_to(self, native: NativeLoader, place: Place) -> None:
        self._earlier_digest = self.digest
        self.native.pause()
        self.native = native
        native.handle.seek(place)


def order_of(setup: Setup, seed: LoaderSeed) -> Order:
    order = Order()
    if setup.is_stream:
        order = StreamOrder(setup)
    elif setup.sampler is not None:
        order = SamplerOrder(UserSampler(setup.sampler, setup.dataset, setup.is_batched))
    if order.may_share_a_shuffle():
        seed.follow_global_generators()
    return order


def _is_trainer(maker: threading.Thread) -> bool:
    """Whether the calling thread is the one that made the loader, or has outlived it."""
    return threading.get_ident() == maker.ident or not maker.is_alive()
