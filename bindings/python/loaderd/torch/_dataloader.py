"""torch's DataLoader on loaderd's coordinator, rings and slots."""

import contextlib
import copy
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import torch
from torch.utils.data import BatchSampler, IterableDataset, RandomSampler

from loaderd import _native
from loaderd._description import to_count
from loaderd._errors import ArgumentError, StateError
from loaderd._progress import Digest, Progress
from loaderd.torch import _lightning
from loaderd.torch._course import Course
from loaderd.torch._native_batches import to_torch
from loaderd.torch._pass import Pass
from loaderd.torch._samplers import OwnRandomSampler, OwnSampler, OwnSequentialSampler
from loaderd.torch._settings import Settings

T_co = TypeVar("T_co", covariant=True)


class _Counter:
    """A field of the loader's progress. Unlike a property, it yields to a subclass's attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, loader: "DataLoader[Any] | None", owner: type | None = None) -> Any:
        if loader is None:
            return self
        loader._course.follow_sampler()
        return getattr(loader._handle.progress(), self._name)


class DataLoader(Progress, torch.utils.data.DataLoader[T_co]):
    """Gives the same batches for every `num_workers`, survives killed workers, and resumes.

    It takes torch's arguments and, from `seed` on, those of `loaderd.Loader`. docs/pytorch.md
    describes where it differs from torch.
    """

    epoch: Any = _Counter()
    step: Any = _Counter()
    seed: int
    _settings: Settings
    # The rank and world size, when each batch of a stream is shared out among ranks.
    _stream_share = (0, 1)

    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        seed: int | None = None,
        device: Any = "cpu",
        device_decode: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        distributed: bool = False,
        pad: bool | Literal["equal"] | None = None,
        batch_transform: Any = None,
        on_error: str = "raise",
        max_error_rate: float = 0.01,
        digest: bool | None = False,
        digest_log: str | os.PathLike[str] | None = None,
    ) -> None:
        # A loader that is rebuilt from another's attributes keeps its order.
        if isinstance(sampler, OwnSampler) and sampler.data_source is dataset and not shuffle:
            shuffle, sampler = isinstance(sampler, RandomSampler), None
        # Lightning's `predict` batches the first loader's sampler, which is sharded while it lives.
        inner = getattr(batch_sampler, "sampler", None)
        self._lender = inner.owner() if isinstance(inner, OwnSampler) else None
        if self._lender is not None and self._lender._settings.shards:
            distributed, rank, world_size = False, None, None
        self._own_sampler: OwnSampler | None = None
        if sampler is None and batch_sampler is None and not isinstance(dataset, IterableDataset):
            sampler = OwnRandomSampler(dataset) if shuffle else OwnSequentialSampler(dataset)
            self._own_sampler, shuffle = sampler, None
        super().__init__(
            dataset,
            batch_size,
            shuffle,
            sampler,
            batch_sampler,
            num_workers,
            collate_fn,
            pin_memory,
            drop_last,
            timeout,
            worker_init_fn,
            multiprocessing_context,
            generator,
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            in_order=in_order,
        )
        self._settings = Settings(
            device=device,
            device_decode=device_decode,
            rank=rank,
            world_size=world_size,
            distributed=distributed,
            pad=pad,
            batch_transform=batch_transform,
            on_error=on_error,
            max_error_rate=max_error_rate,
            digest=bool(digest) or digest_log is not None,
            digest_log=digest_log,
        )
        self._open(self._choose_seed(seed))
        # Lightning reads the arguments from `vars`, where no property hides one.
        for name, value in {**vars(self._settings), "seed": self._course.seed}.items():
            vars(self).setdefault(name, value)

    def _choose_seed(self, seed: int | None) -> int:
        if seed is not None:
            return to_count("seed", seed)
        if self._settings.shards:
            return 0  # the ranks' torch seeds may differ
        device = "cpu" if self.generator is None else self.generator.device
        return int(
            torch.empty((), dtype=torch.int64, device=device).random_(generator=self.generator)
        )

    def _open(self, seed: int) -> None:
        if self._own_sampler is not None and self._own_sampler.owner() is None:
            self._own_sampler.belong_to(self)
        self._opened = Course(self, seed)

    @property
    def _course(self) -> Course:
        if self._opened.process != os.getpid():
            self._opened = self._opened.after_fork()
        return self._opened

    @property
    def _handle(self) -> _native.Loader:  # type: ignore[override]
        return self._course.handle

    @property
    def _has_own_order(self) -> bool:
        """Whether the library computes the order, and no sampler has to be read."""
        sampler: Any = self.batch_sampler
        if sampler is None:
            sampler = self.sampler
        elif type(sampler) is BatchSampler:
            sampler = sampler.sampler
        return sampler is self._own_sampler

    def __iter__(self) -> Pass:  # type: ignore[override]
        if (state := _lightning.unloaded_state(self)) is not None:
            with contextlib.suppress(StateError):  # a new epoch may well be on new data
                DataLoader.load_state_dict(self, state)
        pins = self.pin_memory and self._course.engine.gpu is None
        if pins and not torch.accelerator.is_available():
            warnings.warn("pin_memory has no effect: no accelerator is found", stacklevel=2)
            pins = False
        return self._course.begin_pass(pins)

    def __len__(self) -> int:
        return self._course.steps() if self._has_own_order else super().__len__()

    @property
    def digest(self) -> Digest | None:
        return Digest(self._course.digest) if self._settings.digest else None

    @property
    def batch_info(self) -> dict[str, torch.Tensor]:
        """Of the last batch: each row's "index", whether it is "valid" or padding, its "source"."""
        return {tensor.name: to_torch(tensor) for tensor in self._course.bookkeeping}

    def set_epoch(self, epoch: int) -> None:
        self._course.set_epoch(epoch)

    def state_dict(self, held_ahead: bool = False) -> dict[str, Any]:
        """With `held_ahead`, the last batch counts as not delivered: a prefetcher still has it."""
        if (loop := _lightning.calling_loop("on_save_checkpoint")) is None:
            return self._course.state(held_ahead)
        held_ahead = held_ahead or _lightning.holds_a_batch(loop)
        return self._course.state(held_ahead, _lightning.has_ended_epoch(loop))

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> None:
        shows_seed = self.seed == self._course.seed  # or it is a subclass's own attribute
        self._course.load_state(state, bool(strict))
        if shows_seed:
            self.seed = self._course.seed

    def close(self) -> None:
        """Ends the processes. A later `iter()` starts new ones."""
        self._course.close()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            # Accelerate asks this just before it swaps a loader for one of torch's class.
            if name == "_is_accelerate_prepared":
                raise ArgumentError(
                    "Accelerate would replace this loader with torch's; import Accelerator from "
                    "loaderd.torch.accelerate, or Trainer from loaderd.torch.transformers"
                )
            return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        place = self._course.state(held_ahead=False)
        place.pop("sampler", None)  # the sampler itself is copied
        return {**vars(self), "_opened": place, "_settings": copy.copy(self._settings)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open(state["_opened"]["seed"])
        self._course.load_state(state["_opened"], strict=False)
