"""`loaderd.torch.Pipeline` gives what the transform that it was given gives."""

import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import datasets
import numpy as np
import pytest
import torch
from PIL import Image, ImageFilter, ImageOps
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder
from torchvision.models import ResNet50_Weights
from torchvision.transforms import v2

import loaderd
from loaderd.torch import DataLoader, Pipeline
from support.data import MEAN, STD, train_ops
from support.oracle import replay

TO_FLOATS = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])


def blur(image):
    return image.filter(ImageFilter.BoxBlur(1))


def finish(T):
    return [T.ToTensor() if T is v1 else TO_FLOATS, T.Normalize(MEAN, STD)]


def training(T=v1, size=24):
    return T.Compose([T.RandomResizedCrop(size), T.RandomHorizontalFlip(), *finish(T)])


def assert_same(found, expected):
    assert type(found) is type(expected)
    if isinstance(expected, Image.Image):
        assert (found.mode, found.size) == (expected.mode, expected.size)
        found, expected = np.asarray(found), np.asarray(expected)
    assert found.dtype == expected.dtype and np.array_equal(found, expected)


@pytest.fixture(scope="module")
def paths(photos):
    return sorted(photos.glob("*/*"))[:3]


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("mode", [None, "RGB", "L", "RGBA"])
def test_with_nothing_to_draw_it_gives_the_same(paths, T, mode):
    resize = T.Resize(40)
    floats = [T.PILToTensor(), T.ConvertImageDtype(torch.float32)]
    for steps in [
        [],
        [resize],
        [resize, T.CenterCrop(31), finish(T)[0]],
        [blur, resize, ImageOps.invert if mode != "RGBA" else blur, T.CenterCrop(20), *floats],
        [resize, T.GaussianBlur(3, 1), *floats, lambda x: x + 1, T.Normalize([0.5], [2])],
        [T.PILToTensor(), resize, T.RandomHorizontalFlip(1), floats[1], T.Normalize([0.5], [2])],
        [v2.ToImage(), v2.Resize(30), v2.ToDtype(torch.float32, scale=True)],
        [np.array, T.ToPILImage(), resize, T.Grayscale(), *floats],
        [v2.RGB(), resize, *finish(T)] if mode != "RGBA" else [],
        [T.RandomHorizontalFlip(1), np.array],
    ]:
        transform = v1.Compose(steps)
        for path in paths:
            ours, theirs = (Image.open(path) for _ in range(2))
            if mode is not None:
                ours, theirs = ours.convert(mode), theirs.convert(mode)
            assert_same(Pipeline(transform)(ours), transform(theirs))


@pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])
def test_steps_that_place_the_image_draw_as_they_would_alone(imagenet, T):
    warps = [T.RandomRotation(30), T.RandomAffine(9, scale=(1, 2), fill=7), T.RandomPerspective()]
    for transform in (
        training(T),
        T.Compose([T.Resize(50), *warps, T.RandomCrop(60, 8), *finish(T)]),
    ):
        pipeline = Pipeline(transform)
        assert "Python" not in repr(pipeline)
        for number, path in enumerate(sorted(imagenet.glob("*/*"))[::11]):
            image = Image.open(path).convert("RGB")
            torch.manual_seed(number)
            expected = transform(image)
            for given in (path, image):
                assert torch.equal(pipeline(given, seed=number), expected)


def test_other_steps_give_the_same_for_the_same_draws(imagenet):
    transform = v2.Compose(
        [v2.ColorJitter(0.4, 0.4), v2.RandomResizedCrop(40), v2.RandAugment(), *finish(v2)]
    )
    pipeline, ops = Pipeline(transform), loaderd.Pipeline(loaderd.torch.from_torchvision(transform))
    for number, path in enumerate(sorted(imagenet.glob("*/*"))[::11]):
        torch.manual_seed(number)
        seed = int(torch.empty((), dtype=torch.int64).random_())
        image = Image.open(path).convert("RGB")
        expected = replay(ops.description["transform"], ops.explain(path, seed), image)
        for given in (path, image):
            assert torch.equal(pipeline(given, seed=number), expected)


@pytest.mark.parametrize("mode", ["L", "P"])
@pytest.mark.parametrize("wrap", [Pipeline, lambda transform: transform])
def test_a_rewound_generator_gives_a_mask_its_images_crop(paths, mode, wrap):
    mask = Image.open(paths[0]).convert("L")
    steps = [v1.RandomResizedCrop(32, interpolation=0), v1.RandomHorizontalFlip(), v1.PILToTensor()]
    for_image, for_mask = Pipeline(v1.Compose(steps)), wrap(v1.Compose(steps))
    for _ in range(10):
        state = torch.get_rng_state()
        image = for_image(mask.convert("RGB"))
        torch.set_rng_state(state)
        assert for_mask(mask.convert(mode)).equal(image[:1])


def test_a_path_is_read_as_pillow_reads_it(tmp_path, monkeypatch):
    exif = Image.Exif()
    exif[274] = 6
    Image.new("RGB", (30, 20)).save(tmp_path / "turned.jpg", exif=exif)
    Image.fromarray(np.full((9, 9), 300, np.uint16)).save(tmp_path / "deep.png")
    for steps in ([v1.Resize(8)], [v1.ColorJitter((2, 2))], [v1.Pad(2, padding_mode="edge")]):
        transform = v1.Compose([*steps, ImageOps.exif_transpose, v1.ToTensor()])
        for path in tmp_path.iterdir():
            assert Pipeline(transform)(path).equal(transform(Image.open(path).convert("RGB")))
    image, _ = Pipeline(v2.Resize(10))(tmp_path / "turned.jpg", 3)
    assert image.size == (15, 10)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(Image.DecompressionBombError):
        Pipeline(v1.ToTensor())(tmp_path / "turned.jpg")


def test_a_seed_fixes_every_generator_in_any_thread(paths):
    pipeline = Pipeline(
        [v1.RandomCrop(9), v1.ToTensor(), lambda x: x * random.random() * np.random.rand()]
    )
    before = torch.get_rng_state()
    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(lambda seed: pipeline(paths[0], seed=seed), range(40)))
    assert all(result.equal(pipeline(paths[0], seed=seed)) for seed, result in enumerate(results))
    assert torch.get_rng_state().equal(before)
    with pytest.raises(loaderd.ArgumentError, match="give it a v2.Compose"):
        pipeline(paths[0], paths[1])


def test_hooks_and_changed_tensors_are_honoured(paths):
    normalize = v1.Normalize(torch.zeros(3), torch.ones(3))
    transform, image = v1.Compose([v1.ToTensor(), normalize]), Image.open(paths[0]).convert("RGB")
    pipeline = Pipeline(transform)
    for change in (
        lambda: None,
        lambda: normalize.std.mul_(2),
        lambda: normalize.register_forward_hook(lambda *call: -call[2]),
    ):
        change()
        assert pipeline(image).equal(transform(image))


def test_its_repr_shows_which_steps_are_native():
    steps = [
        v1.RandomResizedCrop(9),
        v1.ColorJitter(0.1),
        blur,
        v1.RandomVerticalFlip(),
        *finish(v1),
    ]
    assert repr(Pipeline(v1.Compose([*steps, torch.tanh]))).splitlines()[1:-1] == [
        "    native: RandomResizedCrop, ColorJitter",
        "    Python: blur",
        "    native: RandomVerticalFlip, ToTensor, Normalize",
        "    Python: tanh",
    ]


def test_other_inputs_go_to_the_transform_itself(paths):
    image, mask = Image.open(paths[0]), tv_tensors.Mask(torch.arange(9000).view(90, 100))
    transform = v2.Compose([v2.RandomCrop(20), v2.ToImage()])
    for inputs in [(image, mask), ({"image": image, "mask": mask},), (mask,)]:
        torch.manual_seed(0)
        expected = transform(*inputs)
        torch.testing.assert_close(Pipeline(transform)(*inputs, seed=0), expected, rtol=0, atol=0)
    weights, tensor = ResNet50_Weights.DEFAULT.transforms(), torch.rand(3, 240, 250)
    for given in (tensor, image):
        assert_same(Pipeline(weights)(given), weights(given))
    assert Pipeline(v1.Compose([Image.open, v1.Resize(8)]))(paths[0]).size == (8, 8)
    assert Pipeline(lambda image, mask: mask)(image=1, mask=2) == 2


def test_errors_are_the_transforms_own(paths, tmp_path):
    pipeline = Pipeline(v1.Compose([v1.RandomCrop(500), v1.ToTensor()]))
    with pytest.raises(ValueError, match="Required crop size"):
        pipeline(Image.open(paths[0]))
    (cut := tmp_path / "cut.jpg").write_bytes(paths[0].read_bytes()[:2000])
    for given in (cut, Image.open(cut)):
        with pytest.raises(OSError, match="image file is truncated"):
            Pipeline(training())(given)


def test_a_step_that_is_changed_later_takes_effect(paths):
    transform = training()
    pipeline = Pipeline(transform)
    assert pipeline(paths[0]).shape == (3, 24, 24)
    transform.transforms[0].size = (8, 9)
    assert pipeline(paths[0]).shape == (3, 8, 9)
    transform.transforms.insert(1, v1.Pad(1))
    assert pickle.loads(pickle.dumps(pipeline))(paths[0]).shape == pipeline(paths[0]).shape
    assert pipeline(paths[0]).shape == (3, 10, 11)


def test_ops_give_tensors(paths):
    ops = train_ops(16, dtype="bfloat16", channels_last=True)
    found = Pipeline(ops)(v1.PILToTensor()(Image.open(paths[0])).contiguous(), seed=3)
    expected = loaderd.Pipeline(ops)(paths[0], seed=3).view(np.int16)
    assert found.dtype is torch.bfloat16
    assert np.array_equal(found.permute(1, 2, 0).view(torch.int16), expected)
    with pytest.raises(loaderd.ArgumentError, match="ops alone"):
        Pipeline([*ops, blur])


class TwoViews(ImageFolder):
    def __getitem__(self, index):
        image = self.loader(self.samples[index][0])
        return self.transform(image), self.transform(image)


def on_the_hub(photos):
    paths = [str(path) for path in sorted(photos.glob("*/*"))]
    rows = datasets.Dataset.from_dict({"image": paths}).cast_column("image", datasets.Image())
    pipeline = Pipeline(training())
    return rows.with_transform(
        lambda batch: {"views": [[pipeline(each), pipeline(each)] for each in batch["image"]]}
    )


@pytest.mark.parametrize("make", [lambda root: TwoViews(root, Pipeline(training())), on_the_hub])
def test_results_do_not_depend_on_the_workers_or_the_plugin(photos, make, monkeypatch):
    def run(batch_size, num_workers):
        with DataLoader(make(photos), batch_size, True, seed=1, num_workers=num_workers) as loader:
            batches = [each["views"] if isinstance(each, dict) else each for each in loader]
        return torch.cat([torch.stack(views, 1) for views in batches])

    expected = run(5, 0)
    assert not any(torch.equal(*views) for views in expected)
    assert torch.equal(run(8, 3), expected)
    monkeypatch.setenv("LOADERD_PILLOW", "0")
    assert torch.equal(run(4, 1), expected)


def test_it_works_under_torchs_loader(photos):
    def run():
        torch.manual_seed(2)
        loader = torch.utils.data.DataLoader(
            TwoViews(photos, Pipeline(training())), 19, num_workers=2
        )
        return torch.cat([first for first, _ in loader])

    assert torch.equal(run(), run())


def test_stats_name_the_line_to_change(imagenet):
    def limit(transform):
        subset = torch.utils.data.Subset(TwoViews(imagenet, transform), range(40))
        with DataLoader(subset, 4) as loader:
            assert len(list(loader)) == 10
            return loaderd.torch._advice.advise(subset), loader.stats()["limit"]

    advice, whole = limit(training())
    line = TwoViews.__getitem__.__code__.co_firstlineno + 2
    assert (
        "`dataset.dataset.transform = loaderd.torch.Pipeline(dataset.dataset.transform)`" in advice
    )
    assert f"{__file__}:{line}" in advice
    assert whole.endswith(advice) == whole.startswith("The dataset's Python code")
    assert limit(Pipeline(v1.Compose([blur, training()])))[0].endswith(": blur.")
