"""Runs that are killed, stopped and resumed under other topologies have the unbroken run's rows."""

import json
import logging
import os
import pathlib
import random

import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd.torch import DataLoader
from support import frameworks
from support.torch_data import kill_a_worker
from support.torch_orders import ResumesOnce, Seekable, Shuffled, ShufflesInPlace, Unrepeatable

pytestmark = pytest.mark.filterwarnings("ignore")
LENGTH = 24


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level(logging.ERROR)


class Indexed(stock.Dataset):
    def __len__(self):
        return LENGTH

    def __getitem__(self, index):
        return {"x": torch.tensor([index, random.random()], dtype=torch.float64)}


def as_dicts(kind):
    class AsDicts(kind):
        def __iter__(self):
            return ({"x": torch.as_tensor(row)} for row in super().__iter__())

    return AsDicts


class Sized:
    def __len__(self):
        return LENGTH


class SizedInPlace(Sized, ShufflesInPlace):
    pass


class SizedUnrepeatable(Sized):
    def __iter__(self):
        return iter(random.SystemRandom().sample(range(LENGTH), LENGTH))


DATA = {
    "sequential": lambda: {"dataset": Indexed()},
    "shuffled": lambda: {"dataset": Indexed(), "shuffle": True},
    "weighted": lambda: sampled(stock.WeightedRandomSampler([1, 2] * 12, LENGTH)),
    "in place": lambda: sampled(SizedInPlace(LENGTH)),
    "stateful sampler": lambda: sampled(ResumesOnce(LENGTH)),
    "unrepeatable sampler": lambda: sampled(SizedUnrepeatable()),
    "stream": lambda: {"dataset": as_dicts(Shuffled)(LENGTH)},
    "stateful stream": lambda: {"dataset": as_dicts(Seekable)(LENGTH)},
    "unrepeatable stream": lambda: {"dataset": as_dicts(Unrepeatable)()},
}
FRAMEWORKS = ["by_hand", "accelerate", "lightning", "trainer"]


def sampled(sampler):
    return {"dataset": Indexed(), "sampler": sampler}


def maker(name, batch_size, workers=0, **more):
    return lambda kind: kind(batch_size=batch_size, num_workers=workers, **DATA[name](), **more)


def flat(steps):
    return [tuple(row) for step in steps for row in step]


def killer(draw):
    def after_step(loader):
        if loader.num_workers and draw.random() < 0.15:
            kill_a_worker(loader)

    return after_step


@pytest.mark.parametrize("seed", range(len(DATA) * len(FRAMEWORKS)))
def test_a_chain_of_kills_and_resumes_equals_the_unbroken_run_or_raises(seed, tmp_path):
    draw = random.Random(seed)
    name, run = [*DATA][seed % len(DATA)], getattr(frameworks, FRAMEWORKS[seed % len(FRAMEWORKS)])
    make = maker(name, draw.choice([3, 4]), draw.randrange(3))
    torch.manual_seed(seed)
    steps = run(make, tmp_path / "0")
    whole, seen = flat(steps), []
    try:
        for link in range(1, 3):
            done = draw.randrange(1, max(2, len(steps) // 2))
            seen += flat(steps[:done])
            make = maker(name, draw.choice([2, 3, 4, 6]), draw.randrange(3))
            torch.manual_seed(1000 + link)
            checkpoint = tmp_path / str(link - 1) / str(done)
            steps = run(make, tmp_path / str(link), checkpoint, killer(draw))
    except loaderd.StateError:
        assert "unrepeatable" in name
        return
    seen += flat(steps)
    assert len(whole) == frameworks.EPOCHS * (30 if name == "unrepeatable stream" else LENGTH)
    if "unrepeatable" in name:  # each resume was at an epoch's start
        assert sorted(row[0] for row in seen) == sorted(row[0] for row in whole)
    elif "stream" in name:  # another batch size takes the streams' rows in other turns
        assert sorted(seen) == sorted(whole)
    else:
        assert seen == whole


@pytest.mark.parametrize("name", ["shuffled", "weighted", "stream"])
@pytest.mark.parametrize(
    "options",
    [{"asks": True}, {"reload_dataloaders_every_n_epochs": 1}, {"limit_train_batches": 2}],
    ids=str,
)
def test_lightning_resumes_from_any_step_or_end(name, options, tmp_path):
    make = maker(name, 8)
    steps = frameworks.lightning(make, tmp_path, **options)
    assert len(set(flat(steps))) == len(flat(steps))
    per_epoch = len(steps) // frameworks.EPOCHS
    for checkpoint, done in [(1, 1), (per_epoch,) * 2, (f"end{per_epoch}", per_epoch), (4, 4)]:
        later = frameworks.lightning(
            make, tmp_path / "later", tmp_path / str(checkpoint), **options
        )
        assert later == steps[done:], checkpoint


def test_lightning_cycles_a_short_loader_through_new_epochs(tmp_path):
    def make(kind):
        return [kind(stock.Subset(Indexed(), range(count)), 4, True) for count in (24, 10)]

    steps = frameworks.lightning(make, tmp_path)
    assert len(steps) == 18 and len(set(flat(steps))) == len(flat(steps))
    for done in (4, 6, 11):
        assert frameworks.lightning(make, tmp_path / "later", tmp_path / str(done)) == steps[done:]


def test_lightning_refuses_another_loaders_checkpoint_only_mid_epoch(tmp_path):
    frameworks.lightning(lambda _: maker("shuffled", 8)(stock.DataLoader), tmp_path)
    with pytest.raises(loaderd.StateError, match="another loader.*strict_resume=False"):
        frameworks.lightning(maker("shuffled", 8), tmp_path / "later", tmp_path / "4")
    for checkpoint, strict, count in [("4", False, 5), ("3", True, 6), ("end6", True, 3)]:
        make = maker("shuffled", 8, strict_resume=strict)
        assert len(frameworks.lightning(make, tmp_path / "later", tmp_path / checkpoint)) == count


def test_the_trainer_refuses_the_stock_ones_checkpoint_only_mid_epoch(tmp_path):
    import transformers

    make = maker("shuffled", 8)
    frameworks.trainer(make, tmp_path / "first", kind=transformers.Trainer)
    with pytest.raises(loaderd.StateError, match="stock Trainer.*ignore_data_skip"):
        frameworks.trainer(make, tmp_path / "a", tmp_path / "first/4")
    assert len(frameworks.trainer(make, tmp_path / "b", tmp_path / "first/3")) == 6
    assert frameworks.trainer(make, tmp_path / "c", tmp_path / "first/4", ignore_data_skip=True)


def test_the_trainer_resumes_by_steps_from_a_checkpoint_with_no_state_if_told_to(tmp_path):
    from loaderd.torch.transformers import Trainer

    steps = frameworks.trainer(maker("shuffled", 8), tmp_path / "first")
    (tmp_path / "first/4/loaderd_state.pt").unlink()
    lenient = type("Lenient", (Trainer,), {"strict_resume": False})
    later = frameworks.trainer(
        maker("shuffled", 8), tmp_path / "a", tmp_path / "first/4", kind=lenient
    )
    assert later == steps[4:]


def test_the_trainer_resumes_with_other_gradient_accumulation(tmp_path):
    steps = frameworks.trainer(maker("shuffled", 2), tmp_path / "a", gradient_accumulation_steps=2)
    make, options = maker("shuffled", 3), {"gradient_accumulation_steps": 3}
    later = frameworks.trainer(make, tmp_path / "b", tmp_path / "a/14", **options)
    assert flat(later) == flat(steps[14:])


def test_accelerate_does_not_skip_by_the_count_of_another_loader(tmp_path):
    from loaderd.torch.accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    accelerator.save_state(tmp_path)
    loader = accelerator.prepare(DataLoader(Indexed(), 4, True))
    accelerator.load_state(tmp_path)
    assert len(accelerator.skip_first_batches(loader, 0)) == 6
    with pytest.raises(loaderd.StateError, match="another loader"):
        accelerator.skip_first_batches(loader, 2)


ACROSS_RANKS = {
    "lightning": ["shuffled"],
    "accelerate": ["shuffled", "weighted", "stateful sampler", "stream"],
    "trainer": ["shuffled", "stateful stream"],
}


def run_on_a_rank(folder):
    """Resumes each run of one process, and starts one of its own."""
    folder, results = pathlib.Path(folder), {}
    for framework in ["accelerate", "trainer", "lightning"]:
        run = getattr(frameworks, framework)
        for name in ACROSS_RANKS[framework]:
            own, rank = folder / framework / name, int(os.environ["RANK"])
            torch.manual_seed(rank)
            later = frameworks.with_all_ranks(run(maker(name, 2), own / "later", own / "one/2"))
            torch.manual_seed(0 if framework == "lightning" else rank)
            whole = frameworks.with_all_ranks(run(maker(name, 2), own / "two"))
            results[f"{framework} {name}"] = later, whole
    # Each rank shuffles a stream of its own, from a seed of its own.
    torch.manual_seed(rank)
    steps = frameworks.lightning(maker("stream", 4, 1), folder / "own")
    torch.manual_seed(7)
    assert frameworks.lightning(maker("stream", 4), folder / "again", folder / "own/8") == steps[8:]
    if rank == 0:
        print(json.dumps(results))


def test_each_framework_resumes_under_another_world_size(tmp_path):
    def indices(steps):
        return sorted(row[0] for row in flat(steps))

    runs = [(each, name) for each, names in ACROSS_RANKS.items() for name in names]
    alone = {
        (each, name): getattr(frameworks, each)(maker(name, 4), tmp_path / each / name / "one")
        for each, name in runs
    }
    shared = frameworks.on_ranks(2, __file__, "run_on_a_rank", tmp_path)
    for each, name in runs:
        later, whole = shared[f"{each} {name}"]
        own = tmp_path / each / name
        back = getattr(frameworks, each)(maker(name, 4), own / "back", own / "two/3")
        for got, expected in [(later, alone[each, name][2:]), (back, whole[3:])]:
            # The rank enters the key of a sampler's samples, so only their order is the same.
            view = indices if "sampler" in DATA[name]() else lambda steps: sorted(flat(steps))
            assert [view([step]) for step in got] == [view([step]) for step in expected], (
                each,
                name,
            )
