import itertools
import os
import shutil

import pytest
import torch

import loaderd
from loaderd.torch import DataLoader
from support.command import answer, complaint, run
from support.streams import small_crops


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train(data, log, batch_size=4, steps=None, state=None, **options):
    """Up to the end of epoch 1, or for `steps`. Returns the state."""
    options = {"shuffle": True, "num_workers": 0, "digest_log": log, **options}
    with loaderd.Loader(data, batch_size, **options) as loader:
        if state:
            loader.load_state_dict(state)
        batches = (batch for _ in range(loader.epoch, 2) for batch in loader)
        for _ in itertools.islice(batches, steps):
            pass
        return loader.state_dict()


def diff(status=0):
    return answer("diff", "a", "b", status=status)


class Noisy:
    def __init__(self, unrepeatable=None):
        self.unrepeatable = unrepeatable

    def __len__(self):
        return 20

    def __getitem__(self, index):
        return torch.rand(2), hash(os.urandom(8)) if index == self.unrepeatable else 0


def train_in_torch(data, log, **options):
    loader = DataLoader(data, 4, digest_log=log, **{"seed": 0, **options})
    for epoch in range(2):
        loader.set_epoch(epoch)
        list(loader)


def test_ranks_workers_and_batch_size_do_not_show(photos):
    data = small_crops(photos)
    train(data, "a")
    for rank in range(3):
        train(data, "b", 3, rank=rank, world_size=3, num_workers=rank)
    assert sorted(os.listdir()) == ["a", "b", "b.rank1", "b.rank2"]
    assert (diff()["compared"], diff()["differing"]) == (74, 0)
    os.remove("b.rank1")
    assert "B holds only 2 of its 3 ranks." in diff()["notes"]


def test_steps_that_were_redone_after_a_crash_count_once(photos):
    data = small_crops(photos)
    train(data, "a")
    checkpoint = train(data, None, steps=3)
    train(data, "b", steps=6)
    os.truncate("b", os.path.getsize("b") - 9)
    for rank in range(2):
        train(data, "b", 5, state=checkpoint, rank=rank, world_size=2)
    result = diff()
    assert result["compared"] == 74
    assert "B leaves out 8 samples from before a resume or a rerun." in result["notes"]


def test_a_resume_that_skips_samples_is_found(photos):
    data = small_crops(photos)
    train(data, "a")
    state = train(data, "b", steps=2)
    train(data, "b", state={**state, "position": 12})
    result = diff(1)
    assert (result["differing"], result["first"]["position"]) == (4, 8)
    assert result["first"]["cause"].startswith("B delivered nothing here")


def test_a_shorter_run_agrees_as_far_as_it_goes(photos):
    train(small_crops(photos), "a")
    train(small_crops(photos), "b", steps=5)
    assert diff()["notes"] == ["Only A has 54 further samples."]


def test_a_pipeline_that_changed_at_a_resume_is_blamed(photos, tmp_path):
    os.symlink(photos, "train")
    train(small_crops("train"), "a")
    state = train(small_crops("train"), "b", steps=12)
    other = small_crops("train", size=24)
    train(other, "b", state={**train(other, None, steps=0), "epoch": 1, "position": 8})
    first = answer("diff", tmp_path / "a", tmp_path / "b", status=1, cwd="/")["first"]
    assert (first["epoch"], first["step"], first["position"]) == (1, 2, state["position"])
    assert first["op"]["name"] == "RandomResizedCrop"


def test_a_file_that_changed_between_the_runs_is_named(photos):
    shutil.copytree(photos, "train")
    train(small_crops("train"), "a")
    shutil.copy("train/class0/0000.jpg", "train/class1/0007.jpg")
    train(small_crops("train"), "b")
    result = diff(1)
    assert result["differing"] == 2
    assert result["first"]["a"]["file"].endswith("0007.jpg")
    assert "So A read other bytes" in result["first"]["cause"]
    shutil.rmtree("train")
    assert "It cannot be made again" in diff(1)["first"]["cause"]


def test_the_torch_loader_writes_the_same_log_for_native_data(photos):
    train(small_crops(photos), "a")
    train_in_torch(small_crops(photos), "b", shuffle=True, num_workers=2)
    assert diff()["compared"] == 74


def test_a_python_dataset_repeats_under_any_worker_count():
    train_in_torch(Noisy(), "a", shuffle=True)
    train_in_torch(Noisy(), "b", shuffle=True, num_workers=2)
    assert diff()["compared"] == 40


def test_a_python_sample_that_does_not_repeat_is_named():
    train_in_torch(Noisy(13), "a")
    train_in_torch(Noisy(13), "b")
    text = run("diff", "a", "b", status=1).stdout
    assert "2 of the 40 samples compared differ." in text
    assert "A: sample 13, in step 3 of rank 0" in text
    assert "loaderd.verify(dataset)" in text


def test_a_forgotten_seed_is_named():
    train_in_torch(Noisy(), "a", seed=None)
    train_in_torch(Noisy(), "b", seed=None)
    assert "the seeds differ" in diff(1)["first"]["cause"]


def test_each_rank_of_a_distributed_sampler_is_compared_with_its_like():
    for log, rank in itertools.product("ab", range(2)):
        seed = int((log, rank) == ("b", 1))
        sampler = torch.utils.data.DistributedSampler(Noisy(), 2, rank, seed=seed)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("RANK", str(rank))
            patch.setenv("WORLD_SIZE", "2")
            train_in_torch(Noisy(), log, sampler=sampler)
    result = diff(1)
    assert (result["compared"], result["first"]["b"]["rank"]) == (40, 1)
    assert "a sampler chose differently" in result["first"]["cause"]


def test_a_stream_is_logged_by_the_batch():
    class Stream(torch.utils.data.IterableDataset):
        def __init__(self, last):
            self.last = last

        def __iter__(self):
            yield from [*range(9), self.last]

    train_in_torch(Stream(1), "a")
    train_in_torch(Stream(2), "b")
    assert diff(1)["first"]["step"] == 2


def test_a_python_dataset_may_grow():
    data = list(range(8))
    loader = DataLoader(data, 4, digest_log="a")
    list(loader)
    data += data
    assert len(list(loader)) == 4
    assert answer("diff", "a", "a")["compared"] == 24


def test_a_log_is_never_written_into_another_file(photos, tmp_path):
    (tmp_path / "a").write_text("my notes")
    with pytest.raises(loaderd.ArgumentError, match="is not a digest log"):
        train(small_crops(photos), "a")
    assert (tmp_path / "a").read_text() == "my notes"
    with pytest.raises(loaderd.ArgumentError, match="cannot write the digest_log absent/a"):
        train(small_crops(photos), "absent/a")
    with (
        loaderd.Loader(small_crops(photos), digest_log="b"),
        pytest.raises(loaderd.ArgumentError, match="give each its own path"),
    ):
        train(small_crops(photos, size=8), "b")


def test_logs_that_cannot_be_compared_are_refused(photos, tmp_path):
    data = small_crops(photos)
    state = train(data, "a", steps=3)
    assert "b is absent" in complaint("diff", "a", "b")
    assert "two logs or two descriptions" in complaint("diff", "a", photos)
    assert "only --json applies" in complaint("diff", "a", "a", "--seed", 1)
    train(data, "b", steps=0)
    assert "B holds no step" in complaint("diff", "a", "b")
    train(data, "b", state=state)
    assert "no step in common" in complaint("diff", "a", "b")
    text = (tmp_path / "a").read_text()
    (tmp_path / "b").write_text(text.replace("step 0 1", "stop 0 1"))
    assert "line 3 of b is damaged" in complaint("diff", "a", "b")
    (tmp_path / "b").write_text(text.replace("log 1", "log 2"))
    assert "format version 2" in complaint("diff", "a", "b")
    (tmp_path / "b").write_text(text, newline="\r\n")
    assert diff()["compared"] == 12
