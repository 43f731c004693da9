import pickle
import shutil

import PIL.Image
import pytest
import torch
from torch.utils.data import Subset, TensorDataset
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.datasets import ImageFolder, ImageNet
from torchvision.models import EfficientNet_B0_Weights, ResNet50_Weights
from torchvision.transforms import InterpolationMode, v2

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader, from_torchvision
from loaderd.torch._translate import Translation
from support.data import MEAN, STD
from support.oracle import assert_matches, assert_same_bits

pytestmark = pytest.mark.filterwarnings(
    "error:.*given a tensor", "ignore:.*solarizes", "ignore:Anti-alias"
)
both_versions = pytest.mark.parametrize("T", [v1, v2], ids=["v1", "v2"])

BICUBIC = InterpolationMode.BICUBIC
TO_FLOATS = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
NORMALIZE = v2.Normalize(MEAN, STD)
SQUARE = v2.Resize((40, 40))


def assert_same_samples(theirs, count=3):
    ours = from_torchvision(theirs)
    assert len(ours) == len(theirs)
    for index in range(min(count, len(theirs))):
        image, label = theirs[index]
        sample = ours.sample(index)
        assert_same_bits(sample["image"], image)
        assert sample["label"] == label
    return ours


def described(steps):
    return [op.description for op in from_torchvision(v2.Compose(steps))]


@pytest.mark.parametrize(
    "transform",
    [
        v1.Compose([v1.Resize(256), v1.CenterCrop(224), v1.ToTensor(), v1.Normalize(MEAN, STD)]),
        v2.Compose([v2.Resize(232), v2.CenterCrop(224), TO_FLOATS, NORMALIZE, v2.ToPureTensor()]),
        ResNet50_Weights.IMAGENET1K_V2.transforms(),
        EfficientNet_B0_Weights.IMAGENET1K_V1.transforms(),
    ],
    ids=["v1", "v2", "resnet", "efficientnet"],
)
def test_evaluation_batches_equal_torchs(imagenet, transform):
    theirs = Subset(ImageFolder(imagenet, transform), range(0, 200, 17))
    ours = DataLoader(from_torchvision(theirs), batch_size=5, num_workers=2)
    for found, expected in zip(ours, torch.utils.data.DataLoader(theirs, 5), strict=True):
        for field, expected_field in zip(found, expected, strict=True):
            assert_same_bits(field.numpy(), expected_field)


@both_versions
def test_transforms_with_nothing_to_draw_give_equal_bytes(photos, T):
    square = T.Resize((40, 40))
    floats = T.Compose([T.PILToTensor(), T.ConvertImageDtype(torch.float32)])
    for steps in [
        [],
        [T.Resize(50, BICUBIC, max_size=55), floats],
        [T.Resize([31, 47], PIL.Image.BICUBIC, antialias=False)],
        [T.Resize([31], InterpolationMode.NEAREST_EXACT)],
        [T.CenterCrop((200, 33)), T.Pad((1, 2, 3, 4), fill=(9, 8, 7))],
        [square, T.RandomCrop((46, 44), padding=(1, 2, 3, 4), padding_mode="reflect")],
        [square, T.RandomCrop((50, 44), padding=(2, 5), fill=77, pad_if_needed=True)],
        [T.RandomResizedCrop(30, scale=(2, 2), ratio=(1, 1))],
        [T.ColorJitter(brightness=(0.5, 0.5)), T.ColorJitter(hue=(0.25, 0.25))],
        [T.Grayscale(3)],
        [T.RandomGrayscale(1), T.RandomVerticalFlip(1)],
        [T.RandomApply(torch.nn.ModuleList([square, T.Pad(2)]), p=1)],
        [T.RandomChoice([T.Pad(1), T.Compose([square, T.Pad(2)])], p=[0, 1])],
        [T.RandomChoice([T.Pad(1), torch.nn.Identity()], p=[0, 1])],
        [T.PILToTensor(), T.Pad(3, fill=200), T.RandomHorizontalFlip(1)],
        [floats, T.Pad(3), T.CenterCrop(170), T.Normalize([0.5], [0.25])],
        [floats, torch.nn.Sequential(T.Normalize(MEAN, STD), T.RandomHorizontalFlip(1))],
        [floats, T.Normalize(torch.tensor(MEAN), torch.tensor(STD), inplace=True)],
        [floats, T.Normalize(MEAN, STD), T.ConvertImageDtype(torch.bfloat16)],
    ]:
        assert_same_samples(ImageFolder(photos, T.Compose(steps) if steps else None))


def test_arguments_by_type_are_those_of_the_image(photos):
    fill = {tv_tensors.Image: 9, tv_tensors.Mask: 255, "others": (1, 2, 3)}
    dtype = {tv_tensors.Image: torch.float32, "others": None}
    steps = [v2.RGB(), v2.Pad(2, fill), v2.ToImage(), v2.Pad(1, fill), v2.ToDtype(dtype, True)]
    assert_same_samples(ImageFolder(photos, v2.Compose([*steps, v2.ToDtype(torch.float16)])))


def test_v1_pads_for_a_crop_in_two_steps(photos):
    crop = v1.RandomCrop(50, padding=3, pad_if_needed=True, padding_mode="reflect")
    theirs = ImageFolder(photos, v1.Compose([SQUARE, crop]))
    ours = from_torchvision(theirs)
    drawn = ours.explain(0)["ops"][-1]
    crop.get_params = lambda *_: (drawn["top"], drawn["left"], 50, 50)
    assert_same_bits(ours.sample(0)["image"], theirs[0][0])


@both_versions
@pytest.mark.parametrize("policy", ["TrivialAugmentWide", "RandAugment"])
def test_the_reference_recipe_runs_natively(photos, T, policy):
    steps = [
        T.RandomResizedCrop(48, interpolation=InterpolationMode.BILINEAR, antialias=True),
        T.RandomHorizontalFlip(0.5),
        getattr(T, policy)(interpolation=InterpolationMode.BILINEAR),
        T.PILToTensor(),
        T.ConvertImageDtype(torch.float),
        T.Normalize(MEAN, STD),
        T.RandomErasing(0.4),
    ]
    translated = from_torchvision(ImageFolder(photos, T.Compose(steps)))
    assert_matches(translated)
    mix = v2.RandomChoice([v2.MixUp(alpha=0.2, num_classes=5), v2.CutMix(num_classes=5)])
    found = DataLoader(translated, 8, True, seed=3, batch_transform=from_torchvision(mix))

    written = [
        ops.RandomResizedCrop(48),
        ops.RandomHorizontalFlip(),
        getattr(ops, policy)(interpolation="bilinear"),
        ops.Normalize(MEAN, STD, scaling="divide" if T is v1 else "multiply"),
        ops.RandomErasing(0.4),
    ]
    mix = ops.RandomChoice([ops.MixUp(0.2, 5), ops.CutMix(1, 5)])
    with loaderd.Loader(
        loaderd.ImageFolder(photos, written), 8, True, seed=3, batch_transform=mix
    ) as expected:
        for (images, labels), batch in zip(found, expected, strict=True):
            assert_same_bits(batch["image"], images)
            assert_same_bits(batch["label"], labels)


@both_versions
def test_erasing_keeps_its_value_and_its_side_of_normalize(T):
    def order(*steps):
        return [(op["op"], op.get("value")) for op in described([TO_FLOATS, *steps])]

    normalize = ("Normalize", None)
    noise, grey, black = (T.RandomErasing(value=value) for value in ["random", [0.5], [0]])
    assert order(NORMALIZE, noise) == [normalize, ("RandomErasing", "random")]
    assert order(NORMALIZE, black) == [normalize, ("RandomErasing", [0])]
    assert order(black, NORMALIZE) == [("RandomErasing", [0]), normalize]
    assert order(grey) == [normalize, ("RandomErasing", [0.5])]
    assert order(T.RandomApply([grey])) == [normalize, ("RandomApply", None)]


def test_a_known_difference_is_a_warning_at_the_callers_line(photos):
    steps = [v2.Resize(50), v2.Resize(40), TO_FLOATS]
    with pytest.warns(UserWarning, match="Resize is given a tensor") as caught:
        ours = from_torchvision(ImageFolder(photos, v2.Compose([v2.ToImage(), *steps])))
    assert [warning.filename for warning in caught] == [__file__]
    assert_same_bits(ours.sample(0)["image"], ImageFolder(photos, v2.Compose(steps))[0][0])
    with pytest.warns(UserWarning, match="solarizes"):
        from_torchvision(v1.RandAugment())


class Flip(v2.RandomHorizontalFlip):
    pass


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([v2.ElasticTransform()], r"ElasticTransform\(.*has no op"),
        ([v1.RandomApply([v2.JPEG(50)])], r"^JPEG\("),
        ([lambda image: image], "<lambda>"),
        ([Flip()], r"^Flip\("),
        ([v2.RandomApply([v2.Grayscale()])], r"Grayscale\(.*only some images"),
        ([v2.RandomRotation(9, InterpolationMode.LANCZOS)], r"RandomRotation\(.*interpolation"),
        ([v2.ToImage(), v2.Resize(9, antialias=False)], r"Resize\(.*antialias"),
        ([v1.ToTensor(), v1.Resize(9)], r"Resize\(.*before the conversion"),
        ([TO_FLOATS, v2.Pad(1, fill=1)], r"Pad\(.*before the conversion"),
        ([TO_FLOATS, NORMALIZE, v2.CenterCrop(9)], r"CenterCrop\(.*before the conversion"),
        ([v2.ToImage(), NORMALIZE], r"Normalize\(.*after the conversion"),
        ([TO_FLOATS, NORMALIZE, NORMALIZE], r"Normalize\(.*once"),
        ([TO_FLOATS, v2.RandomErasing(value=1), NORMALIZE], r"Normalize\(.*RandomErasing"),
        ([TO_FLOATS, v2.Normalize([0, 0], [1, 1])], r"Normalize\(.*one number or three"),
        ([v2.ToImage(), v2.ToDtype(torch.float32)], r"ToDtype\(.*scaled"),
        ([v2.ToDtype(torch.float32, scale=True)], r"ToDtype\(.*ToImage"),
        ([v2.ToImage(), v1.ToTensor()], r"ToTensor\(.*already"),
        ([v2.MixUp(labels_getter=lambda batch: batch[2])], r"MixUp\(.*labels_getter"),
    ],
)
def test_a_step_with_no_op_stays_in_python(photos, steps, message):
    transform = v2.Compose(steps)
    with pytest.raises(loaderd.ArgumentError, match=message):
        Translation(transform)
    assert from_torchvision(transform).transform is transform
    with pytest.raises(loaderd.ArgumentError, match="is not one"):
        loaderd.ImageFolder(photos, from_torchvision(transform))


def test_a_dataset_with_such_a_step_keeps_its_samples(photos):
    steps = [SQUARE, lambda image: image.rotate(9), TO_FLOATS, NORMALIZE]
    folder = ImageFolder(photos, v2.Compose(steps))
    theirs = Subset(folder, [30, 2, 17])
    ours = from_torchvision(theirs)
    assert ours.samples == ours.imgs == [folder.samples[n] for n in theirs.indices]
    assert (ours.root, ours.targets, len(folder)) == (photos, [2, 0, 1], 37)
    assert "native: Resize" in repr(ours.transform) and "Python: <lambda>" in repr(ours.transform)
    expected = list(torch.utils.data.DataLoader(theirs, 2))
    torch.testing.assert_close(list(DataLoader(ours, 2, num_workers=1)), expected, rtol=0, atol=0)


def test_a_native_result_shows_its_samples_but_cannot_change_them(photos):
    folder = ImageFolder(photos, SQUARE)
    ours = pickle.loads(pickle.dumps(from_torchvision(folder)))
    assert (ours.samples, ours.imgs, ours.root) == (folder.samples, folder.samples, photos)
    for change in (ours.samples.pop, lambda: setattr(ours, "samples", [])):
        with pytest.raises(loaderd.ArgumentError, match="native dataset's samples"):
            change()


def test_a_dataset_with_behaviour_of_its_own_is_named(photos):
    class Paired(ImageFolder):
        def __getitem__(self, index):
            return index, super().__getitem__(index)

    class Short(ImageFolder):
        def __len__(self):
            return 3

    for dataset, message in [
        (Subset(TensorDataset(torch.zeros(2)), [0]), "TensorDataset"),
        (Paired(photos), "__getitem__ of Paired"),
        (Short(photos), "__len__ of Short"),
        (ImageFolder(photos, target_transform=float), "target_transform"),
        (ImageFolder(photos, loader=PIL.Image.open), "the loader"),
    ]:
        with pytest.raises(loaderd.ArgumentError, match=message):
            from_torchvision(dataset)


def test_the_files_and_labels_are_those_of_the_given_dataset(photos, tmp_path, monkeypatch):
    monkeypatch.chdir(photos.parent)
    whole = ImageFolder(photos.name, SQUARE)
    ours = assert_same_samples(whole, 37)
    assert (ours.classes, ours.description["dataset"]) == (whole.classes, "ImageFolder")
    assert_same_samples(Subset(Subset(whole, torch.arange(30, 5, -2)), [4, 0, 4]))
    assert_same_samples(ImageFolder(photos, SQUARE, is_valid_file=lambda path: "2.jpg" in path))
    whole.samples = [(path, 2 - label) for path, label in whole.samples]
    assert_same_samples(whole)

    # torchvision counts a hidden folder as a class, which shifts every label.
    shutil.copytree(photos / "class0", tmp_path / ".ipynb_checkpoints")
    shutil.copytree(photos / "class1", tmp_path / "cat")
    assert_same_samples(ImageFolder(tmp_path, SQUARE), 37)


def test_torchvisions_imagenet(photos, tmp_path):
    shutil.copytree(photos, tmp_path / "val")
    names = {"class0": ("crane",), "class1": ("crane",), "class2": ("tench", "Tinca tinca")}
    torch.save((names, []), tmp_path / "meta.bin")
    ours = assert_same_samples(ImageNet(tmp_path, "val", transform=SQUARE))
    assert ours.classes == list(names)
