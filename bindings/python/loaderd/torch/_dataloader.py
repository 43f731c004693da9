"""torch's DataLoader on loaderd's coordinator, rings and slots."""

import copy
import dataclasses
import os
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import torch
from torch.utils.data import BatchSampler, IterableDataset, RandomSampler
from typing_extensions import TypeVar

from loaderd import _native
from loaderd._dataset import Dataset
from loaderd._errors import ArgumentError
from loaderd._progress import Digest, Progress
from loaderd._torch_tensors import to_torch
from loaderd.torch._advice import advise
from loaderd.torch._epochs.driver import EpochDriver
from loaderd.torch._epochs.iterator import EpochIterator
from loaderd.torch._frameworks import lightning
from loaderd.torch._orders.own_sampler import OwnRandomSampler, OwnSampler, OwnSequentialSampler
from loaderd.torch._randomness.loader_seed import LoaderSeed
from loaderd.torch._settings import Settings, Setup
from loaderd.torch._torch_internals import reported_length
from loaderd.torch._wrappers import NativeForm

T_co = TypeVar("T_co", covariant=True, default=Any)


class _Counter:
    """A field of the loader's progress. Unlike a property, it yields to a subclass's attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, loader: "DataLoader[Any] | None", owner: type | None = None) -> Any:
        if loader is None:
            return self
        loader._driver.follow_sampler()
        if self._name == "seed":
            loader._driver.seed.settle()
            return loader._driver.seed.shown
        return getattr(loader._handle.progress(), self._name)


class DataLoader(Progress, torch.utils.data.DataLoader[T_co]):
    """Gives the same batches for every `num_workers`, survives killed workers, and resumes.

    It takes torch's arguments and, from `seed` on, those of `loaderd.Loader`. docs/pytorch.md
    describes where it differs from torch.
    """

    epoch: Any = _Counter()
    step: Any = _Counter()
    seed: Any = _Counter()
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
        streams: int | None = None,
        strict_resume: bool = True,
    ) -> None:
        # A loader that is rebuilt from another's attributes keeps its order.
        if isinstance(sampler, OwnSampler) and sampler.data_source is dataset and not shuffle:
            shuffle, sampler = isinstance(sampler, RandomSampler), None
        # Lightning's `predict` batches the first loader's sampler, which is sharded while it lives.
        inner = getattr(batch_sampler, "sampler", None)
        self._lender = inner.owner() if isinstance(inner, OwnSampler) else None
        if self._lender is not None and self._lender._settings.shards:
            distributed, rank, world_size = False, None, None
        if streams is not None and not isinstance(dataset, IterableDataset):
            raise ArgumentError("streams is for an IterableDataset; an indexed one needs none")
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
            streams=streams,
            strict_resume=bool(strict_resume),
        )
        self._native_form = NativeForm()
        self._open(self._choose_seed(seed))
        # Lightning reads the arguments from `vars`, where no property hides one.
        for name, value in vars(self._settings).items():
            vars(self).setdefault(name, value)
        self._shown_seed: int | None = None
        self._show_seed()

    def _choose_seed(self, given: int | None) -> LoaderSeed:
        seed = LoaderSeed(given, self.generator)
        rank, world_size = self._settings.shard
        if given is None and isinstance(rank, int) and world_size not in (None, 1):
            is_mixture = isinstance(self.dataset, Dataset) and self.dataset._is_mixture
            seed.share(rank, is_needed=is_mixture or isinstance(self.sampler, RandomSampler))
        return seed

    def _show_seed(self) -> None:
        """Unless a subclass has an attribute of that name."""
        seed = self._driver.seed
        if seed.is_settled and vars(self).get("seed", self._shown_seed) is self._shown_seed:
            vars(self)["seed"] = self._shown_seed = seed.shown

    def _open(self, seed: LoaderSeed) -> None:
        if self._own_sampler is not None and self._own_sampler.owner() is None:
            self._own_sampler.belong_to(self)
        # Weak, so that dropping the loader ends its workers at once.
        proxy = weakref.proxy(self)
        self._opened = EpochDriver(lambda: DataLoader._read_setup(proxy), seed)

    def _read_setup(self) -> Setup:
        has_own_order = self._has_own_order
        is_indexed = not isinstance(self.dataset, IterableDataset)
        if not has_own_order and self._own_sampler is not None:
            self._own_sampler.belong_to(None)
        sampler = self.sampler if self.batch_sampler is None else self.batch_sampler
        # torch reads these from the batch sampler, where a script can change them.
        batcher: Any = sampler if has_own_order else self
        return Setup(
            settings=self._settings,
            dataset=self.dataset,
            native_form=self._native_form.of(self.dataset),
            sampler=sampler if is_indexed and not has_own_order else None,
            shuffles=isinstance(self._own_sampler, RandomSampler),
            is_batched=self.batch_sampler is not None,
            batch_size=getattr(batcher, "batch_size", None),
            drop_last=bool(getattr(batcher, "drop_last", False)),
            collate_fn=self.collate_fn,
            num_workers=self.num_workers,
            persistent_workers=self.persistent_workers,
            prefetch_factor=self.prefetch_factor,
            timeout=self.timeout,
            worker_init_fn=self.worker_init_fn,
            multiprocessing_context=self.multiprocessing_context,
            stream_share=self._stream_share,
        )

    def _replace_order(self, sampler: Any, shuffles: bool = False, **sharding: Any) -> None:
        """With another sampler, or for None with the loader's own order."""
        if sampler is None:
            kind: Any = OwnRandomSampler if shuffles else OwnSequentialSampler
            sampler = self._own_sampler = kind(self.dataset)
            sampler.belong_to(self)
        self._settings = dataclasses.replace(self._settings, **sharding)
        vars(self)["sampler"] = sampler
        if self.batch_size is not None:
            vars(self)["batch_sampler"] = BatchSampler(sampler, self.batch_size, self.drop_last)

    @property
    def _driver(self) -> EpochDriver:
        if self._opened.process != os.getpid():
            self._opened = self._opened.after_fork()
        return self._opened

    @property
    def _handle(self) -> _native.Loader:  # type: ignore[override]
        return self._driver.handle

    @property
    def _has_own_order(self) -> bool:
        """Whether the library computes the order, and no sampler has to be read."""
        sampler: Any = self.batch_sampler
        if sampler is None:
            sampler = self.sampler
        elif type(sampler) is BatchSampler:
            sampler = sampler.sampler
        return sampler is self._own_sampler

    def __iter__(self) -> EpochIterator:  # type: ignore[override]
        return DataLoader._get_iterator(self)

    def _get_iterator(self) -> EpochIterator:  # type: ignore[override]
        """Subclasses call it to start their workers again."""
        self._native_form.of(self.dataset, looks_at_indices=True)
        pins = self.pin_memory and self._driver.native.gpu is None
        if pins and not torch.accelerator.is_available():
            warnings.warn("pin_memory has no effect: no accelerator is found", stacklevel=3)
            pins = False
        with lightning.beginning_pass(self):
            iterator = EpochIterator(self, self._driver, pins, reported_length(self))
        self._show_seed()
        return iterator

    def __len__(self) -> int:
        return self._driver.steps() if self._has_own_order else super().__len__()

    @property
    def digest(self) -> Digest | None:
        return Digest(self._driver.digest) if self._settings.digest else None

    @property
    def batch_info(self) -> dict[str, torch.Tensor]:
        """Of the last batch: each row's "index", whether it is "valid" or padding, its "source"."""
        return {tensor.name: to_torch(tensor) for tensor in self._driver.bookkeeping}

    def stats(self) -> dict[str, Any]:
        """Where Python limits the speed, "limit" ends with the line to change."""
        stats = super().stats()
        if stats["limit"].startswith("The dataset's Python code"):
            stats["limit"] += f" {advise(self.dataset)}"
        return stats

    def set_epoch(self, epoch: int) -> None:
        self._driver.set_epoch(epoch)

    def state_dict(self, held_ahead: bool = False) -> dict[str, Any]:
        """With `held_ahead`, the last batch counts as not delivered: a prefetcher still has it."""
        return lightning.state_to_save(self, held_ahead) or self._driver.state(held_ahead)

    def load_state_dict(self, state: Mapping[str, Any], strict: bool | None = None) -> None:
        """`strict` is the loader's `strict_resume` unless it is given."""
        strict = self._settings.strict_resume if strict is None else bool(strict)
        self._native_form.of(self.dataset, looks_at_indices=True)
        if not lightning.load_for_checkpoint(self, state, strict):
            self._driver.load_state(state, strict)
        self._show_seed()

    def close(self) -> None:
        """Ends the processes. A later `iter()` starts new ones."""
        self._driver.close()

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
        driver = self._driver
        state = driver.state() if driver.seed.is_settled else None
        return {**vars(self), "_opened": (copy.copy(driver.seed), state)}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        seed, state = attributes["_opened"]
        self._open(seed)
        if state is not None:
            self._driver.load_state(state, strict=False)
        self._shown_seed = vars(self).get("seed") if self._shown_seed == seed.value else None
