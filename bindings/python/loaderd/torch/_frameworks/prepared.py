"""What Accelerate expects of a prepared loader, on top of loaderd's."""

import contextlib
import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from accelerate import Accelerator
from accelerate.data_loader import DataLoaderStateMixin
from accelerate.utils import gather_object, send_to_device
from torch.utils.data import BatchSampler, IterableDataset

from loaderd._description import to_count
from loaderd._errors import ArgumentError, StateError
from loaderd.torch._dataloader import DataLoader
from loaderd.torch._epochs.epoch_pass import Bookmark
from loaderd.torch._frameworks.resharding import pad_for
from loaderd.torch._orders.stream_order import StreamOrder

_END = object()


@dataclasses.dataclass
class _Shared:
    """By a prepared loader and its views."""

    # Before the batch that has been taken and not yet given out, while the next is being taken.
    in_hand: Bookmark | None = None
    # Since the last pass began: whether a loaded state, and not a count of steps, has the place.
    has_place: bool = False
    loaded_place: tuple[int, int] | None = None
    lacks_state: bool = False  # a checkpoint was loaded that another loader wrote


class PreparedLoader(DataLoaderStateMixin):  # type: ignore[misc]
    """Holds one batch ahead, as gradient accumulation must know which is the last."""

    _is_accelerate_prepared = True
    use_stateful_dataloader = True

    def __init__(
        self,
        loader: DataLoader[Any],
        accelerator: Accelerator,
        batch_size: int | None,
        device_placement: bool,
    ) -> None:
        self.base_dataloader = loader
        self.gradient_state = accelerator.gradient_state
        self.batch_size = batch_size
        self.batch_info: dict[str, Any] = {}
        self.digest = loader.digest
        self._processes = accelerator.num_processes
        self._splits = accelerator.split_batches
        self._drop_last = getattr(loader.batch_sampler, "drop_last", loader.drop_last)
        self._device = accelerator.device if device_placement else None
        self._non_blocking = accelerator.non_blocking
        self._first_batch: int | None = None
        self.shared = _Shared()
        self.is_padded = False
        self._shares_stream = self._processes > 1 and isinstance(loader.dataset, IterableDataset)
        # `join_uneven_inputs` switches this for a while.
        if self._processes > 1 and type(loader.batch_sampler) is BatchSampler:
            vars(loader.batch_sampler)["even_batches"] = accelerator.even_batches

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        # As Accelerate's own wrappers do, for code that checks for a DataLoader.
        return DataLoader

    def __getattr__(self, name: str) -> Any:
        # Only code that copies the arguments into a loader of torch's class asks for this.
        if name == "multiprocessing_context":
            raise ArgumentError(
                "this would replace loaderd's loader with torch's; use skip_first_batches and "
                "Accelerator from loaderd.torch.accelerate"
            )
        return getattr(object.__getattribute__(self, "base_dataloader"), name)

    def _follow_even_batches(self) -> None:
        loader, even = self.base_dataloader, getattr(self.batch_sampler, "even_batches", None)
        if even is not None and loader._has_own_order:
            loader._settings = dataclasses.replace(loader._settings, pad=pad_for(even))

    def __len__(self) -> int:
        self._follow_even_batches()
        return max(0, len(self.base_dataloader) - (self._first_batch or 0))

    @property
    def total_batch_size(self) -> int:
        if self.batch_size is not None or self.batch_sampler is None:
            return int((self.batch_size or 1) * self._processes)
        return int(self.batch_sampler.batch_size * (1 if self._splits else self._processes))

    @property
    def total_dataset_length(self) -> int:
        return len(self.dataset)

    def get_sampler(self) -> Any:
        return self.sampler

    def set_epoch(self, epoch: int) -> None:
        self.base_dataloader.set_epoch(epoch)
        if hasattr(self.dataset, "set_epoch") and not isinstance(self.dataset, IterableDataset):
            self.dataset.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        loader, in_hand = self.base_dataloader, self.shared.in_hand
        state = loader._driver.state(at=in_hand) if in_hand else loader.state_dict(held_ahead=True)
        return {**state, "total_batch_size": self.total_batch_size}

    def load_state_dict(self, state: Mapping[str, Any], strict: bool | None = None) -> None:
        self.base_dataloader.load_state_dict(state, strict)
        is_rebatched = state.get("total_batch_size") not in (None, self.total_batch_size)
        self.shared.has_place = state["position"] > 0 or is_rebatched
        self.shared.loaded_place = state["epoch"], state["position"]
        self.shared.in_hand, self.shared.lacks_state = None, False

    def starting_at(self, batch: int) -> "PreparedLoader":
        batch = to_count("num_batches", batch)
        if (
            self.shared.has_place
            and (done := self.base_dataloader._driver.steps_done()) is not None
        ):
            batch = done
        if self.shared.lacks_state and batch > 0 and self.base_dataloader._settings.strict_resume:
            raise StateError(
                "another loader wrote the checkpoint, so the batches to skip are not those that "
                "were trained on; finish the epoch with that loader, or do not skip, and so begin "
                "the epoch again"
            )
        view = object.__new__(PreparedLoader)
        view.__dict__ = {**vars(self), "_first_batch": batch}
        return view

    def __iter__(self) -> Iterator[Any]:
        self._follow_even_batches()
        driver = self.base_dataloader._driver
        driver.follow_sampler()
        if self._skips_ended_epoch():
            return
        self.shared.loaded_place = None
        self.set_epoch(driver.handle.places().upcoming[0])
        to_discard = 0 if self.shared.has_place else self._seek()
        self.shared.in_hand, self.shared.has_place, self.shared.lacks_state = None, False, False
        self.begin()
        try:
            yield from self._one_ahead(itertools.islice(self.base_dataloader, to_discard, None))
        finally:
            self.end()

    def begin(self) -> None:
        super().begin()
        batches = getattr(self.batch_sampler, "batch_sampler", None)
        if self._processes == 1 or self._shares_stream:
            self.remainder: int = -1
        elif self.base_dataloader._has_own_order and not self._drop_last:
            # A loaded position need not lie on a step.
            position = self.base_dataloader._handle.places().upcoming[1]
            self.remainder = (len(self.dataset) - position) % self.total_batch_size
        elif self.remainder != -1 and type(batches) is BatchSampler:
            # A sampler need not cover the dataset.
            with contextlib.suppress(TypeError):
                self.remainder = len(batches.sampler) % self.total_batch_size  # type: ignore[arg-type]

    def _skips_ended_epoch(self) -> bool:
        """A state that was saved on an epoch's last batch has already left that epoch."""
        epoch, _ = self.base_dataloader._handle.places().upcoming
        if not self._first_batch or epoch == 0 or self.shared.loaded_place != (epoch, 0):
            return False
        with contextlib.suppress(TypeError):  # a stream need have no length
            return len(self) == 0
        return False

    def _seek(self) -> int:
        """Goes as near to the first batch as a position can say. Returns the batches left to it."""
        if self._first_batch is None:
            return 0
        loader = self.base_dataloader
        if loader._has_own_order:
            step = self.total_batch_size
        else:
            step = 0 if isinstance(self.dataset, IterableDataset) else self.batch_size or 0
        loader._driver.seek((loader._handle.places().upcoming[0], self._first_batch * step))
        return 0 if step else self._first_batch

    def _one_ahead(self, batches: Iterator[Any]) -> Iterator[Any]:
        driver = self.base_dataloader._driver
        following = next(batches, _END)
        if self._shares_stream:
            self._compare_streams()
        while following is not _END:
            batch, failure = following, None
            self.shared.in_hand = driver.current.earlier if driver.current else None
            if self._device is not None:
                batch = send_to_device(batch, self._device, non_blocking=self._non_blocking)
            self.batch_info = self.base_dataloader.batch_info
            self.digest = self.base_dataloader.digest
            if self._shares_stream:
                self.remainder = driver.order.real_rows or 0
                self.is_padded = self.remainder > 0
            after = driver.bookmark()
            try:
                following = next(batches, _END)
            except Exception as error:  # it belongs to the next batch
                failure = error
            self.end_of_dataloader = following is _END
            self.shared.in_hand = after if failure else None
            yield batch
            if failure is not None:
                raise failure

    def _compare_streams(self) -> None:
        order = self.base_dataloader._driver.order
        assert isinstance(order, StreamOrder)
        if len(set(gather_object([tuple(mark.check for mark in order.marks)]))) > 1:
            raise ArgumentError(
                "the processes share out one stream, but their copies of the IterableDataset begin "
                "differently, so samples would be repeated or missed; seed it alike in all, or if "
                "it shards itself, leave the loader out of prepare()"
            )


def gather_for_metrics(
    accelerator: Accelerator, input_data: Any, use_gather_object: bool = False
) -> Any:
    """Accelerate cuts repeats off the last batch only, but each worker's stream has its own."""
    loader = accelerator.gradient_state.active_dataloader
    if not (isinstance(loader, PreparedLoader) and loader.is_padded):
        return Accelerator.gather_for_metrics(accelerator, input_data, use_gather_object)
    is_last, loader.end_of_dataloader = loader.end_of_dataloader, True
    try:
        return Accelerator.gather_for_metrics(accelerator, input_data, use_gather_object)
    finally:
        loader.end_of_dataloader = is_last
