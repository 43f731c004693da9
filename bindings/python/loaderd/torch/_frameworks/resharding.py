"""Rebuilds a loader so that it gives one Accelerate process its share."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal

import torch
from accelerate import Accelerator
from accelerate.data_loader import BatchSamplerShard
from torch.utils.data import IterableDataset, RandomSampler, SequentialSampler

from loaderd._errors import ArgumentError
from loaderd.torch._dataloader import DataLoader
from loaderd.torch._orders.own_sampler import OwnSampler
from loaderd.torch._orders.sampler_order import SamplerOrder
from loaderd.torch._orders.user_sampler import UserSampler
from loaderd.torch._ranks import Agreement
from loaderd.torch._torch_internals import takes_each_once

Arguments = dict[str, Any]
_NO_BATCHING = {"batch_size": 1, "sampler": None, "drop_last": False}


def shard(
    loader: "torch.utils.data.DataLoader[Any]", accelerator: Accelerator, seed: int | None
) -> tuple[DataLoader[Any], int | None]:
    """The loader, and the size of its batches if that is fixed. `seed` is for one of torch's."""
    batch_size = loader.batch_size
    has_seed = seed is not None and not isinstance(loader, DataLoader)
    if not isinstance(loader, DataLoader):
        loader = DataLoader(**_arguments_of(loader), seed=seed)
    if accelerator.num_processes == 1:
        return loader, batch_size
    if accelerator.split_batches and batch_size is not None:
        batch_size, rest = divmod(batch_size, accelerator.num_processes)
        if rest:
            raise ArgumentError(
                f"split_batches needs a batch size that {accelerator.num_processes} processes can "
                f"share evenly, not {loader.batch_size}"
            )
    order, rank = loader._driver.order, accelerator.process_index
    arguments: Arguments = _arguments_of(loader) | {"seed": loader._driver.seed.value}
    if loader._has_own_order:
        arguments |= _own_order_share(accelerator, batch_size)
    elif isinstance(order, SamplerOrder):
        arguments |= _sampler_share(loader, order.sampler, accelerator)
    else:
        arguments |= _stream_share(loader, accelerator, batch_size)
    sharded: DataLoader[Any] = DataLoader.__new__(DataLoader)
    sharded._stream_share = (rank, accelerator.num_processes)
    DataLoader.__init__(sharded, **arguments)
    if not has_seed:
        sharded._driver.seed.take_from(Agreement(arguments["seed"], rank))
        del sharded.seed
    if isinstance(dealt := sharded._driver.order, SamplerOrder) and dealt.sampler.held.save():
        dealt.sampler.agreement = Agreement(dealt.sampler.held.save(), rank)
    _take_over_place(sharded, loader)
    return sharded, batch_size


def _arguments_of(loader: "torch.utils.data.DataLoader[Any]") -> Arguments:
    parameters = inspect.signature(torch.utils.data.DataLoader.__init__).parameters
    arguments = {name: getattr(loader, name) for name in parameters.keys() - {"self", "shuffle"}}
    if isinstance(loader, DataLoader):
        arguments |= vars(loader._settings)
    if isinstance(loader.dataset, IterableDataset):
        return arguments | {"sampler": None, "batch_sampler": None}
    if loader.batch_size is None and loader.batch_sampler is not None:
        return arguments | _NO_BATCHING
    arguments["batch_sampler"] = None
    if _is_plain_order(loader):
        arguments |= {"sampler": None, "shuffle": isinstance(loader.sampler, RandomSampler)}
    return arguments


def _is_plain_order(loader: "torch.utils.data.DataLoader[Any]") -> bool:
    sampler: Any = loader.sampler
    if isinstance(loader, DataLoader):
        return loader._has_own_order
    if type(sampler) is RandomSampler:
        plain = takes_each_once(sampler)
    else:
        plain = type(sampler) is SequentialSampler or isinstance(sampler, OwnSampler)
    return plain and len(sampler.data_source) == len(loader.dataset)  # type: ignore[arg-type]


def _own_order_share(accelerator: Accelerator, batch_size: int | None) -> Arguments:
    return {
        "batch_size": batch_size,
        "rank": accelerator.process_index,
        "world_size": accelerator.num_processes,
        "pad": pad_for(accelerator.even_batches),
    }


def pad_for(even_batches: bool) -> Literal["equal", False]:
    # `gather_for_metrics` needs one shape on all ranks, and cuts the repeats off the end.
    return "equal" if even_batches else False


def _sampler_share(
    loader: DataLoader[Any], sampler: UserSampler, accelerator: Accelerator
) -> Arguments:
    if sampler.shards:
        raise ArgumentError("prepare() shards the loader itself; drop the DistributedSampler")
    if loader.batch_sampler is None:
        raise ArgumentError("prepare() shards a sampler by batch, so batch_size cannot be None")
    batch_sampler = BatchSamplerShard(
        loader.batch_sampler,
        accelerator.num_processes,
        accelerator.process_index,
        accelerator.split_batches,
        accelerator.even_batches,
    )
    return _NO_BATCHING | {"batch_sampler": batch_sampler}


def _stream_share(
    loader: DataLoader[Any], accelerator: Accelerator, batch_size: int | None
) -> Arguments:
    """Batches for all processes together, of which each collates its own share."""
    if batch_size is not None:
        return {"batch_size": batch_size * accelerator.num_processes}
    collate_fn = functools.partial(_collate_alone, loader.collate_fn)
    return {"batch_size": accelerator.num_processes, "collate_fn": collate_fn}


def _collate_alone(collate_fn: Callable[[Any], Any], share: list[Any]) -> Any:
    return collate_fn(share[0])


def _take_over_place(sharded: DataLoader[Any], whole: DataLoader[Any]) -> None:
    epoch, position = whole._handle.places().saved
    if position > 0:
        sharded.load_state_dict(whole.state_dict())
    elif epoch > 0:
        sharded.set_epoch(epoch)
