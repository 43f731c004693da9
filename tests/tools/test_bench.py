import os
import time

import numpy as np
import pytest
from PIL import Image

import loaderd
from loaderd import ops
from support import containers
from support.command import answer, digest_of, run
from support.data import eval_ops, train_ops
from support.streams import small_crops


def test_the_digest_is_pythons(photos):
    train = loaderd.ImageFolder(photos, train_ops())
    assert digest_of(photos, "--seed", 7) == containers.digest(train, shuffle=True, seed=7)
    evaluation = loaderd.ImageFolder(photos, eval_ops())
    assert digest_of(photos, "--pipeline", "eval") == containers.digest(evaluation)


def test_the_digest_of_several_epochs_is_the_torch_loaders(photos):
    from loaderd.torch import DataLoader

    data = small_crops(photos)
    loader = DataLoader(data, 5, shuffle=True, seed=0, digest=True)
    for _ in range(3):
        list(loader)
    assert digest_of(data.description, "--epochs", 3, "--batch-size", 16) == loader.digest


def test_flags_override_the_options_of_a_description(photos):
    data = small_crops(photos)
    described = {**data.description, "loader": {"seed": 3, "shuffle": False}}
    assert digest_of(described) == containers.digest(data, seed=3)
    assert digest_of(described, "--seed", 4) == containers.digest(data, seed=4)


def test_a_training_runs_digest_log_is_left_alone(photos, tmp_path):
    digest_of({**small_crops(photos).description, "loader": {"digest_log": str(tmp_path / "log")}})
    assert not (tmp_path / "log").exists()


def test_generated_photos_repeat_and_are_removed(tmp_path):
    flags = ["--seconds", 0, "--batch-size", 32, "--pipeline", [{"op": "CenterCrop", "size": 8}]]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    result = answer("bench", *flags, "--workers", 2, env=environment)
    assert result["samples_per_second"] == result["timed_samples"] / result["timed_seconds"]
    assert result["stage_microseconds_per_sample"]["decode"] > 0
    assert result["memory_bytes"]["slots"] >= 32 * 3 * 8 * 8
    text = run("bench", *flags, "--workers", 0, env=environment).stdout
    assert f"digest       {result['digest']}\n" in text
    assert "limits the speed" in text.splitlines()[-1]
    assert list(tmp_path.iterdir()) == []


def limit_after(loader, pause=0.0):
    with loader:
        for _ in loader:
            time.sleep(pause)
        return loader.stats()["limit"]


class Slow:
    def __len__(self):
        return 6

    def __getitem__(self, index):
        time.sleep(0.05)
        return index


def test_the_limit_is_a_slow_trainer():
    data = loaderd.Dataset.from_description({"dataset": "Range", "length": 3})
    assert loaderd.Loader(data).stats()["limit"] == "Nothing has been delivered yet."
    assert limit_after(loaderd.Loader(data, num_workers=1), 0.2).startswith("The trainer limits")


def test_the_limit_is_python():
    from loaderd.torch import DataLoader

    limit = limit_after(DataLoader(Slow(), num_workers=1))
    assert limit.startswith("The dataset's Python code limits")


def test_the_limit_is_the_start_of_workers():
    from loaderd.torch import DataLoader

    loader = DataLoader(range(2), num_workers=1, worker_init_fn=lambda _: time.sleep(0.5))
    list(loader)
    assert limit_after(loader).startswith("Starting workers")


@pytest.mark.parametrize(
    ("options", "transform", "cause"),
    [
        ({"progressive": True, "quality": 100}, [ops.CenterCrop(8)], "Decoding"),
        ({"quality": 1}, [ops.ColorJitter(hue=0.3)] * 30 + [ops.CenterCrop(500)], "Transforming"),
    ],
)
def test_the_limit_is_the_stage_that_dwarfs_the_others(tmp_path, options, transform, cause):
    noise = np.random.default_rng(0).integers(0, 256, (600, 600, 3), np.uint8)
    (tmp_path / "a").mkdir()
    for number in range(4):
        Image.fromarray(noise).save(tmp_path / "a" / f"{number}.jpg", **options)
    loader = loaderd.Loader(loaderd.ImageFolder(tmp_path, transform), num_workers=0)
    assert limit_after(loader).startswith(f"{cause} limits")


def test_the_limit_is_storage(photos, tmp_path):
    for name in "ab":
        path = containers.write(tmp_path / name / "0.jpg", next(photos.glob("*/*")).read_bytes())
        os.truncate(path, 100 << 20)  # what follows a JPEG's end is read, but not decoded
    loader = loaderd.Loader(loaderd.ImageFolder(tmp_path), num_workers=0)
    assert limit_after(loader).startswith("Storage limits")
