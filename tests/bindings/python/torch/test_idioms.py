"""What training scripts that were written for torch's loader do with it."""

import json
import multiprocessing
import random
import threading
import types

import numpy as np
import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd.torch import DataLoader
from support.torch_data import Draws, Function, table

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
WORKERS = pytest.mark.parametrize("workers", [0, 2])


def flat(batches):
    return torch.cat(list(batches)).tolist()


class Jitter:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def __call__(self):
        return self.rng.random()


RNG = np.random.default_rng(0)
TRANSFORM = Jitter(1)
HELPERS = types.ModuleType("helpers")
HELPERS.legacy = np.random.RandomState(0)


def draw_in_a_helper():
    return [HELPERS.legacy.rand() for _ in range(1)][0]


class UsesGlobals(stock.Dataset):
    shared = Jitter(2)

    def __len__(self):
        return 16

    def __getitem__(self, index):
        return torch.tensor([RNG.random(), *self.augment()], dtype=torch.float64)

    def augment(self):
        return TRANSFORM(), draw_in_a_helper(), self.shared()


def test_generators_in_globals_and_class_attributes_are_seeded():
    def rows(workers):
        loader = DataLoader(UsesGlobals(), 2, seed=0, num_workers=workers)
        return table(loader) + table(loader)

    before = RNG.bit_generator.state
    assert rows(0) == rows(2)
    assert len({draw for row in rows(2) for draw in row}) == 2 * 16 * 4
    assert RNG.bit_generator.state == before


@WORKERS
def test_a_loader_zipped_with_itself_gives_two_shuffles(workers):
    loader = DataLoader(range(40), 4, True, seed=0, num_workers=workers)
    left, right = map(flat, zip(*zip(loader, loader, strict=True), strict=True))
    assert left != right and sorted(left) == sorted(right) == list(range(40))


def test_a_state_follows_the_iterator_that_gave_the_last_batch():
    loader, resumed = DataLoader(range(8), 2), DataLoader(range(8), 2)
    outer = iter(loader)
    next(outer), next(iter(loader))
    assert next(outer).tolist() == loader.batch_info["index"].tolist() == [2, 3]
    resumed.load_state_dict(loader.state_dict())
    assert flat(resumed) == [4, 5, 6, 7]


class Repeat:
    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        while True:
            yield from self.sampler


class Endless(DataLoader):
    """Keeps one iterator for all epochs, as YOLOv5's and timm's do."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        object.__setattr__(self, "batch_sampler", Repeat(self.batch_sampler))
        self.iterator = super().__iter__()

    def __len__(self):
        return len(self.batch_sampler.sampler)

    def __iter__(self):
        for _ in range(len(self)):
            yield next(self.iterator)


def test_a_subclass_may_swap_the_batch_sampler():
    def epochs(workers):
        loader = Endless(range(10), 4, True, seed=0, num_workers=workers)
        return [flat(loader) for _ in range(3)]

    orders = epochs(0)
    assert orders == epochs(2) and orders[0] != orders[1] != orders[2]
    assert all(sorted(order) == list(range(10)) for order in orders)
    with pytest.raises(loaderd.ArgumentError, match="own order"):
        Endless(range(10), rank=0, world_size=2)


def test_a_batch_samplers_size_may_be_changed():
    loader = DataLoader(range(10), 4)
    loader.batch_sampler.batch_size = 5
    assert len(loader) == 2 and [len(batch) for batch in loader] == [5, 5]


def test_a_subclass_keeps_its_own_names():
    class Doubling(DataLoader):
        def __init__(self, *arguments):
            self.device = "mps"
            super().__init__(*arguments)
            self.epoch, self.step, self.seed, self.rank, self.world_size = 7, 7, None, 1, 2

        def set_epoch(self, epoch):
            self.sampler.set_epoch(epoch)

        def __iter__(self):
            return (2 * batch for batch in super().__iter__())

    loader = Doubling(range(6), 2)
    loader.set_epoch(3)
    loader.load_state_dict(loader.state_dict())
    assert (loader.device, loader.epoch, loader.seed) == ("mps", 7, None)
    assert loader.state_dict()["epoch"] == 3
    outer = iter(loader)
    next(outer)
    assert flat(loader) == [0, 2, 4, 6, 8, 10] and flat(outer) == [4, 6, 8, 10]


def test_a_forked_process_may_use_its_parents_loader():
    loader = DataLoader(Draws(), 4, True, num_workers=1)
    list(loader)
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()

    def train():
        try:
            results.put(table(loader))
        except Exception as error:
            results.put(repr(error))

    child = context.Process(target=train)
    child.start()
    assert results.get() == table(loader)
    child.join()


def test_workers_outlive_the_thread_that_started_them():
    loader, started = DataLoader(range(60), 2, num_workers=2), []
    thread = threading.Thread(target=lambda: started.append(iter(loader)))
    thread.start()
    thread.join()
    assert flat(started[0]) == list(range(60)) and loader.stats()["worker_restarts"] == 0


@WORKERS
@pytest.mark.parametrize("on_sampler", [False, True])
def test_an_epoch_that_is_set_just_after_iter_counts(workers, on_sampler):
    sampler = stock.DistributedSampler(range(20), 2, 0)
    loader = DataLoader(range(20), 2, sampler=sampler, num_workers=workers)
    batches = iter(loader)
    (sampler if on_sampler else loader).set_epoch(3)
    assert flat(batches) == list(sampler) and (sampler.epoch, loader.epoch) == (3, 4)


@WORKERS
def test_a_batch_of_indices_keeps_its_type_and_travels_without_its_base(workers):
    class Table(stock.Dataset):
        def __len__(self):
            raise TypeError("no length")

        def __getitems__(self, indices):
            return torch.tensor([*indices.tolist(), indices.untyped_storage().nbytes()])

    batches = torch.arange(100_000)[:4].split(2)
    loader = DataLoader(Table(), batch_sampler=batches, collate_fn=lambda b: b, num_workers=workers)
    assert table([torch.stack(list(loader))]) == [(0, 1, 16), (2, 3, 16)]


class CountsItsEpochs:
    epoch = 0

    def set_epoch(self, epoch):
        self.epoch = epoch

    def __iter__(self):
        self.epoch += 1
        yield from np.random.default_rng(self.epoch).permutation(12).tolist()


class SeedsItsGenerator(stock.RandomSampler):
    def __init__(self):
        super().__init__(range(12), generator=torch.Generator())
        self.set_epoch(0)

    def set_epoch(self, epoch):
        self.epoch = epoch
        self.generator.manual_seed(epoch)


@pytest.mark.parametrize("sampler", [CountsItsEpochs, SeedsItsGenerator])
def test_samplers_that_move_on_by_themselves_resume_at_every_step(sampler):
    def run(loader):
        epochs = range(loader.epoch, 3)
        return [(table([b]), json.dumps(loader.state_dict())) for _ in epochs for b in loader]

    steps = run(DataLoader(Draws(12), 4, sampler=sampler()))
    assert len(steps) == 9
    for done, (_, state) in enumerate(steps, 1):
        loader = DataLoader(Draws(12), 4, sampler=sampler())
        loader.load_state_dict(json.loads(state))
        assert run(loader) == steps[done:]


class OneShuffle(stock.IterableDataset):
    def __iter__(self):
        info = stock.get_worker_info()
        return iter(np.random.permutation(20)[info.id :: info.num_workers].tolist())


def seed_alike(worker):
    np.random.seed((stock.get_worker_info().seed - worker) % 2**32)


def test_persistent_workers_that_were_seeded_alike_share_one_shuffle():
    def make():
        options = {"num_workers": 2, "persistent_workers": True, "worker_init_fn": seed_alike}
        return DataLoader(OneShuffle(), 5, seed=0, **options)

    loader, resumed = make(), make()
    first, second = flat(loader), flat(loader)
    assert first != second and sorted(first) == sorted(second) == list(range(20))
    resumed.set_epoch(1)
    assert flat(resumed) == second


def test_timms_create_loader_can_be_given_this_class(monkeypatch):
    from PIL import Image
    from timm.data import create_loader

    image = Image.fromarray(np.arange(32 * 32 * 3, dtype=np.uint8).reshape(32, 32, 3))
    dataset = Function(lambda index: (dataset.transform(image), index))
    monkeypatch.setattr("torch.utils.data.DataLoader", DataLoader)

    def epochs(workers):
        torch.manual_seed(0)
        options = {"is_training": True, "num_workers": workers, "device": torch.device("cpu")}
        loader = create_loader(dataset, (3, 16, 16), 4, auto_augment="rand-m9", **options)
        return [flat(images for images, _ in loader) for _ in range(2)]

    first, second = epochs(0)
    assert first != second and epochs(2) == [first, second]
