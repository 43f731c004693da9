"""Lightning, Accelerate, the Hugging Face Trainer and timm, as their users run them."""

import contextlib
import json
import random
import sys
from unittest import mock

import pytest
import torch
from torch.utils import data as stock

import loaderd
from loaderd.torch import DataLoader
from support import frameworks
from support.torch_data import Draws, Function, Stream, plain, table
from support.trainers import CALL, torchrun


def shuffled(workers):
    return DataLoader(Draws(), 4, True, num_workers=workers)


def with_a_distributed_sampler(workers):
    sampler = stock.DistributedSampler(range(24), 2, 1)
    return DataLoader(Draws(), 4, sampler=sampler, num_workers=workers)


def without_a_length(_):
    return DataLoader(Stream(12, draws=True), 4, collate_fn=lambda s: torch.tensor(s).view(-1, 1))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("make", "limit", "steps"),
    [
        (shuffled, None, (4, 6, 8)),
        (with_a_distributed_sampler, None, (3, 4)),
        (with_a_distributed_sampler, 2, (2, 3)),
        (without_a_length, None, (2, 3, 4)),
    ],
)
def test_lightning_resumes_mid_epoch_with_the_same_weights(tmp_path, make, limit, steps):
    import lightning
    from lightning.pytorch.callbacks import ModelCheckpoint

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(12, 1, dtype=torch.float64)

        def training_step(self, batch):
            return self.layer(batch.double().expand(-1, 12)).square().mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=1e-4)

    def fit(workers, folder, resume=None, epochs=3):
        torch.manual_seed(0 if resume is None else 1)
        model = Model()
        saver = ModelCheckpoint(tmp_path / folder, "{step}", every_n_train_steps=1, save_top_k=-1)
        at_ends = ModelCheckpoint(tmp_path / folder, "{epoch}", save_top_k=-1)
        trainer = lightning.Trainer(
            max_epochs=epochs,
            accelerator="cpu",
            logger=False,
            callbacks=[] if resume else [saver, at_ends],
            enable_checkpointing=not resume,
            enable_progress_bar=False,
            limit_train_batches=limit,
        )
        trainer.fit(model, make(workers), ckpt_path=resume)
        trainer.save_checkpoint(tmp_path / "after_fit.ckpt")
        return plain(model.state_dict())

    weights = fit(0, "first")
    fit(0, "stopped", epochs=1)
    assert fit(2, "second", tmp_path / "after_fit.ckpt") == weights
    assert fit(2, "second") == weights
    for step in steps:
        assert fit(1, f"from{step}", tmp_path / f"first/step={step}.ckpt") == weights, step
    assert fit(0, "from_an_end", tmp_path / "first/epoch=0.ckpt") == weights


def test_lightning_can_rebuild_the_loader_around_its_own_sampler():
    from lightning.pytorch.utilities.data import _update_dataloader

    loader = DataLoader(Draws(), 4, True, seed=5, digest=True)
    rebuilt = _update_dataloader(loader, stock.DistributedSampler(loader.dataset, 2, 1))
    assert type(rebuilt) is DataLoader and rebuilt.seed == 5
    rows = table(rebuilt)
    assert len(rows) == 12 and set(rows) < set(table(loader)) and rebuilt.digest is not None


def test_lightning_predicts_on_a_ranks_share():
    from lightning.pytorch.trainer.states import RunningStage
    from lightning.pytorch.utilities.data import _update_dataloader

    loader = DataLoader(range(7), 2, rank=1, world_size=2)
    rebuilt = _update_dataloader(loader, loader.sampler, RunningStage.PREDICTING)
    del loader
    assert [batch.tolist() for batch in rebuilt] == [[2, 3], [6]]
    assert len(rebuilt) == 2


def test_timms_prefetcher_resumes_from_a_state_that_is_held_ahead():
    from timm.data.loader import PrefetchLoader, fast_collate

    def make(workers):
        dataset = Function(lambda index: (torch.randint(255, (3, 4, 4), dtype=torch.uint8), index))
        loader = DataLoader(dataset, 4, True, num_workers=workers, collate_fn=fast_collate, seed=1)
        return loader, PrefetchLoader(loader, device="cpu")

    loader, ahead = make(2)
    steps = [(plain(b), loader.state_dict(held_ahead=True)) for _ in range(2) for b in ahead]
    for done, (_, state) in enumerate(steps, 1):
        loader, ahead = make(0)
        loader.load_state_dict(state)
        rest = [plain(batch) for _ in range(loader.epoch, 2) for batch in ahead]
        assert rest == [batch for batch, _ in steps[done:]]


def test_accelerate_never_swaps_the_loader_silently():
    import accelerate

    from loaderd.torch.accelerate import Accelerator

    with pytest.raises(loaderd.ArgumentError, match="loaderd.torch.accelerate"):
        accelerate.Accelerator(cpu=True).prepare(DataLoader(Draws()))
    prepared = Accelerator(cpu=True).prepare(DataLoader(Draws()))
    with pytest.raises(loaderd.ArgumentError, match="loaderd.torch.accelerate"):
        accelerate.skip_first_batches(prepared, 1)


LOADERS = {
    "own order": lambda size: DataLoader(Draws(23), size, True, num_workers=1),
    "torch's class": lambda size: stock.DataLoader(Draws(23), size, True, num_workers=1),
    "sampler": lambda size: DataLoader(
        Draws(23), size, sampler=stock.SubsetRandomSampler(range(23))
    ),
    "iterable": lambda size: DataLoader(
        Stream(24, draws=True), size, collate_fn=lambda s: torch.tensor(s).view(-1, 1)
    ),
}


def check_accelerates_edges(accelerator):
    def prepare(*arguments, **options):
        return accelerator.prepare(stock.DataLoader(*arguments, **options))

    def gathered(loader):
        return torch.cat([accelerator.gather_for_metrics(batch) for batch in loader]).tolist()

    # A loop that is left early goes on to another epoch.
    loader = prepare(range(100), 4, True)
    assert next(iter(loader)).tolist() != next(iter(loader)).tolist()

    # Repeats are cut off when a sampler covers part of the data, and from each worker's stream.
    assert gathered(prepare(range(9), 2, sampler=range(7))) == list(range(7))
    for workers in (0, 2):
        assert sorted(gathered(prepare(Stream(22), 2, num_workers=workers))) == list(range(22))

    # What one process draws for its share does not move its stream away from the other's.
    def collate(samples):
        random.sample(range(100), accelerator.process_index + 1)
        return torch.tensor(samples)

    assert sorted(gathered(prepare(Pops(), 2, collate_fn=collate))) == list(range(21))

    if accelerator.num_processes > 1:
        with pytest.raises(loaderd.ArgumentError, match="begin differently"):
            list(prepare(Pops(100 * accelerator.process_index), 2))

        accelerator.free_memory()
        loader = prepare(range(5), 2)
        # Accelerate joins on GPUs only.
        with (
            mock.patch.object(type(accelerator), "multi_device", True),
            mock.patch("accelerate.accelerator.Join", lambda *_, **__: contextlib.nullcontext()),
            accelerator.join_uneven_inputs([], even_batches=False),
        ):
            assert len(list(loader)) == len(loader) == 2 - accelerator.process_index
        assert len(list(loader)) == len(loader) == 2


class Pops(stock.IterableDataset):
    def __init__(self, start=0):
        self.start = start

    def __iter__(self):
        left = list(range(self.start, self.start + 21))
        while left:
            yield left.pop(random.randrange(len(left)))


def check_accelerate(folder):
    """Runs in each process, and returns two epochs of the global stream of each loader."""
    from loaderd.torch.accelerate import Accelerator

    accelerator = Accelerator(cpu=True)
    check_accelerates_edges(accelerator)
    streams = {}
    for name, make in LOADERS.items():

        def prepare(make=make):
            accelerator.free_memory()
            torch.manual_seed(accelerator.process_index)
            return accelerator.prepare(make(6 // accelerator.num_processes))

        def gathered(loader):
            return table(accelerator.gather_for_metrics(batch) for batch in loader)

        loader = prepare()
        first = gathered(loader)
        second, ends = [], []
        for step, batch in enumerate(loader):
            second += table([accelerator.gather_for_metrics(batch)])
            ends.append(accelerator.gradient_state.end_of_dataloader)
            if step == 1:
                accelerator.save_state(f"{folder}/{name}")
        assert ends == [False, False, False, True]
        accelerator.wait_for_everyone()

        loader = prepare()
        accelerator.load_state(f"{folder}/{name}")
        assert gathered(loader) == second[12:], name
        loader = prepare()
        assert gathered(accelerator.skip_first_batches(loader, 3)) == first[18:], name
        assert gathered(loader) == second, name
        streams[name] = first + second
    if accelerator.is_main_process:
        print(json.dumps(streams))
    return json.loads(json.dumps(streams))


def test_accelerate_gives_one_stream_on_one_and_two_processes(tmp_path):
    alone = check_accelerate(tmp_path / "one")
    assert sorted(row[0] for row in alone["own order"]) == sorted([*range(23)] * 2)
    assert alone["torch's class"] == alone["own order"]

    call = [sys.executable, "-c", CALL, __file__, "check_accelerate", tmp_path / "two"]
    shared = json.loads(torchrun(2, "--no-python", *call).splitlines()[-1])
    # The rank enters the key of a sampler's samples, so only their order is the same.
    assert [row[0] for row in shared.pop("sampler")] == [row[0] for row in alone.pop("sampler")]
    assert shared == alone


def test_the_hugging_face_trainer_does_not_depend_on_workers_or_a_resume(tmp_path):
    import transformers

    from loaderd.torch.transformers import Trainer

    def sentence(_):
        return {"input_ids": torch.randint(20, (6,)), "labels": torch.randint(2, ())}

    def train(workers, folder, resume=None):
        torch.manual_seed(0)
        config = transformers.BertConfig(
            vocab_size=20,
            hidden_size=8,
            num_hidden_layers=1,
            num_attention_heads=1,
            intermediate_size=8,
        )
        arguments = transformers.TrainingArguments(
            tmp_path / folder,
            per_device_train_batch_size=4,
            gradient_accumulation_steps=2,
            num_train_epochs=3,
            save_steps=1,
            dataloader_num_workers=workers,
            use_cpu=True,
            disable_tqdm=True,
        )
        model = transformers.BertForSequenceClassification(config)
        trainer = Trainer(model, arguments, train_dataset=Function(sentence, 22))
        trainer.train(resume and str(resume))
        assert len(trainer.predict(Function(sentence, 11)).predictions) == 11
        return plain(dict(model.state_dict()))

    weights = train(0, "first")
    assert train(2, "second") == weights
    for step in (3, 4):
        assert train(1, f"from{step}", tmp_path / f"first/checkpoint-{step}") == weights


def test_lightning_keeps_a_loaded_place_in_a_loader_that_it_reloads(tmp_path):
    def make(kind):
        torch.manual_seed(0)
        return kind([{"x": torch.tensor([n])} for n in range(12)], 4, shuffle=True)

    options = {"asks": True, "reload_dataloaders_every_n_epochs": 1}
    whole = frameworks.lightning(make, tmp_path / "whole", **options)
    for step in (1, 3, 4, 8):
        checkpoint = tmp_path / "whole" / str(step)
        assert frameworks.lightning(make, tmp_path / "rest", checkpoint, **options) == whole[step:]


def test_accelerate_skips_no_more_than_the_epoch_that_a_checkpoint_had_ended(tmp_path):
    from loaderd.torch.accelerate import Accelerator

    def prepare():
        torch.manual_seed(0)
        accelerator = Accelerator(cpu=True)
        return accelerator, accelerator.prepare(stock.DataLoader(range(8), 4, shuffle=True))

    accelerator, loader = prepare()
    for _ in loader:
        accelerator.save_state(tmp_path)
    expected = plain(list(loader))
    accelerator, loader = prepare()
    accelerator.load_state(tmp_path)
    assert list(accelerator.skip_first_batches(loader, len(loader))) == []
    assert plain(list(loader)) == expected
