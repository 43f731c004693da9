import json

import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd.torch import DataLoader
from support.torch_data import Draws, Stream, table


def own_order(workers):
    return DataLoader(Draws(10), 4, shuffle=True, num_workers=workers)


def global_random_sampler(workers):
    sampler = stock.WeightedRandomSampler([1, 5, 1, 1], 10)
    return DataLoader(Draws(4), 4, sampler=sampler, num_workers=workers)


def sampler_with_a_generator(workers):
    sampler = stock.RandomSampler(range(10), generator=torch.Generator().manual_seed(1))
    return DataLoader(Draws(10), 4, sampler=sampler, num_workers=workers)


def distributed_sampler(workers):
    sampler = stock.DistributedSampler(range(20), 2, 1)
    return DataLoader(Draws(20), 4, sampler=sampler, num_workers=workers)


def iterable(_):
    return DataLoader(
        Stream(10, draws=True), 4, num_workers=2, collate_fn=lambda s: torch.tensor([s])
    )


def run_to_epoch(loader, end):
    """Each batch, with the state after it."""
    steps = []
    for epoch in range(loader.epoch, end):
        loader.set_epoch(epoch)
        steps += [(table([batch]), json.dumps(loader.state_dict())) for batch in loader]
    return steps


@pytest.mark.parametrize(
    "make",
    [own_order, global_random_sampler, sampler_with_a_generator, distributed_sampler, iterable],
)
def test_a_state_from_every_step_gives_the_rest(make):
    steps = run_to_epoch(make(2), 2)
    batches = [batch for batch, _ in steps]
    assert len(batches) >= 6 and batches[0] not in batches[1:]
    for done, (_, state) in enumerate(steps, 1):
        loader = make(done % 2)
        loader.load_state_dict(json.loads(state))
        assert [batch for batch, _ in run_to_epoch(loader, 2)] == batches[done:]


def test_a_state_loads_under_another_batch_size_and_world_size():
    loader = DataLoader(Draws(), 4, shuffle=True, seed=9)
    batches = iter(loader)
    next(batches)
    rows = []
    for rank in range(3):
        other = DataLoader(Draws(), 3, shuffle=True, rank=rank, world_size=3, pad=False)
        other.load_state_dict(loader.state_dict())
        rows += table(other)
    assert sorted(rows) == sorted(table(batches))


def test_a_refused_state_changes_nothing():
    loader = DataLoader(Draws(), 4, shuffle=True, seed=9)
    with pytest.raises(loaderd.StateError, match="dataset"):
        loader.load_state_dict(DataLoader(Draws(7), shuffle=True).state_dict())
    assert table(loader) == table(DataLoader(Draws(), 4, shuffle=True, seed=9))


def test_a_samplers_set_epoch_counts_as_the_loaders():
    first, second = distributed_sampler(0), distributed_sampler(0)
    second.load_state_dict(first.state_dict())
    first.sampler.set_epoch(4)
    second.set_epoch(4)
    assert first.epoch == second.sampler.epoch == 4
    assert table(first) == table(second)


def test_equal_shares_have_one_shape_and_count_each_sample_once():
    whole = DataLoader(Draws(23), 4, shuffle=True, seed=0, digest=True)
    rows, digest = [], 0
    for rank in range(3):
        loader = DataLoader(
            Draws(23), 3, True, seed=0, rank=rank, world_size=3, pad="equal", digest=True
        )
        batches = [(batch, loader.batch_info["valid"]) for batch in loader]
        assert [len(batch) for batch, _ in batches] == [3, 3, 2]
        rows += table(batch[valid] for batch, valid in batches)
        digest += loader.digest
    assert sorted(rows) == sorted(table(whole))
    assert digest == whole.digest
