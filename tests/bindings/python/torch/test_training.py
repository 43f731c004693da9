import copy
import json

import pytest
import torch
from torchvision import datasets
from torchvision.transforms import v2

from loaderd.torch import DataLoader, from_torchvision
from support.data import MEAN, ROOT, STD
from support.torch_data import kill_a_worker, plain, small_cnn
from support.trainers import torchrun

EPOCHS = 2


@pytest.fixture(scope="module", params=["python", "native"])
def dataset(request, imagenet):
    transform = v2.Compose(
        [
            v2.RandomResizedCrop(32),
            v2.RandomHorizontalFlip(),
            v2.ToImage(),
            v2.ToDtype(torch.float32, scale=True),
            v2.Normalize(MEAN, STD),
        ]
    )
    folder = datasets.ImageFolder(imagenet, transform)
    subset = torch.utils.data.Subset(folder, range(0, len(folder), len(folder) // 48))
    return (subset if request.param == "python" else from_torchvision(subset)), len(folder.classes)


def train(dataset, workers, after_step=None, checkpoint=None):
    torch.manual_seed(0 if checkpoint is None else 99)
    data, classes = dataset
    loader = DataLoader(data, batch_size=4, shuffle=True, num_workers=workers)
    model = small_cnn(classes)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    parts = (loader, model, optimizer)
    if checkpoint is not None:
        for part, state in zip(parts, checkpoint, strict=False):
            part.load_state_dict(state)
        torch.set_rng_state(checkpoint[-1])
    for _ in range(loader.epoch, EPOCHS):
        for images, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
            if after_step is not None:
                after_step(*parts)
    return plain(model.state_dict()), loader.stats()


def test_weights_do_not_depend_on_workers_kills_or_a_resume(dataset):
    checkpoints = []

    def save(*parts):
        checkpoints.append(copy.deepcopy([*(p.state_dict() for p in parts), torch.get_rng_state()]))

    def kill(loader, *_):
        if loader.step % 4 == 1:
            kill_a_worker(loader)

    weights, _ = train(dataset, 0, save)
    assert weights != plain(checkpoints[-2][1])
    assert train(dataset, 1)[0] == weights
    assert train(dataset, 4)[0] == weights
    after_kills, stats = train(dataset, 4, kill)
    assert after_kills == weights and stats["worker_restarts"] > 0
    assert train(dataset, 2, checkpoint=checkpoints[4])[0] == weights


def run_example(ranks, photos, output, *flags):
    script = [ROOT / "examples/torch/distributed.py", photos, "--checkpoint", output, *flags]
    lines = torchrun(ranks, *script).splitlines()
    return [json.loads(line) for line in lines if line.startswith("{")]


def test_the_distributed_example_sees_the_same_data_on_any_number_of_ranks(photos, tmp_path):
    def data_of(lines):
        return [{key: line[key] for key in line.keys() - {"loss", "accuracy"}} for line in lines]

    one = run_example(1, photos, tmp_path / "one")
    assert len(one) == 2 * 5 + 1 and one[-1]["evaluated"] == 37
    four = run_example(4, photos, tmp_path / "many", "--stop-after", "7")
    two = run_example(2, photos, tmp_path / "many")
    assert data_of(four[:-1] + two) == data_of(one)
    assert four[-1]["evaluated"] == 37
