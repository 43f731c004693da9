"""A `DataLoader`'s arguments, as the rest of the package sees them."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from torch.utils.data import IterableDataset, default_collate

from loaderd._dataset import Dataset
from loaderd.torch._ranks import process_rank


@dataclass(frozen=True)
class Settings:
    """The arguments that torch's loader lacks. Code written for that may use these names freely."""

    device: Any
    device_decode: bool
    rank: int | None
    world_size: int | None
    distributed: bool
    pad: bool | Literal["equal"] | None
    batch_transform: Any
    on_error: str
    max_error_rate: float
    digest: bool
    digest_log: str | os.PathLike[str] | None
    streams: int | None
    strict_resume: bool

    @property
    def shards(self) -> bool:
        return self.distributed or self.rank is not None or self.world_size is not None

    @property
    def shard(self) -> tuple[int | None, int | None]:
        """The rank and world size of the loader's own order."""
        if self.distributed and self.rank is None and self.world_size is None:
            return process_rank()
        return self.rank, self.world_size

    @property
    def replaces(self) -> bool:
        return str(self.on_error).lower() == "replace"


@dataclass(frozen=True, eq=False)
class Setup:
    """A loader's attributes at one moment. A script may change them between passes."""

    settings: Settings
    dataset: Any
    # The same samples as the library reads them by itself, if it can.
    native_form: Dataset | None
    # What gives a batch's indices, or one index if `is_batched` is false. None for a stream, and
    # when the library computes the order.
    sampler: Any
    shuffles: bool
    is_batched: bool
    batch_size: int | None
    drop_last: bool
    collate_fn: Callable[[Any], Any]
    num_workers: int
    persistent_workers: bool
    prefetch_factor: int | None
    timeout: float
    worker_init_fn: Callable[[int], None] | None
    multiprocessing_context: Any
    # The rank and world size, when each batch of a stream is shared out among ranks.
    stream_share: tuple[int, int]
    # The one worker stands in for the trainer, whose generators another thread is using.
    stands_in: bool = False

    @property
    def is_stream(self) -> bool:
        return isinstance(self.dataset, IterableDataset)

    @property
    def has_workers(self) -> bool:
        """As the user's code sees it."""
        return self.num_workers > 0 and not self.stands_in

    @property
    def collates_by_default(self) -> bool:
        return self.is_batched and self.collate_fn is default_collate

    @property
    def runs_natively(self) -> bool:
        return (
            self.native_form is not None
            and self.collates_by_default
            and not callable(self.settings.batch_transform)
        )
