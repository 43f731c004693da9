"""COCO's files give pycocotools' masks, and objects move as torchvision moves them."""

import copy
import json

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools import mask as coco_masks
from pycocotools.coco import COCO
from torchvision import tv_tensors
from torchvision.transforms import v2

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader, from_torchvision
from support import command
from support.data import coco_mini, make_photo
from support.draws import COUNT, assert_alike
from support.oracle import assert_same_bits, parameters, replay, to_torchvision

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation")
PERSON = {"id": 3, "name": "person", "keypoints": ["nose", "left_eye", "Right_Eye"]}
OBJECT = {
    "id": 7,
    "image_id": 9,
    "category_id": 3,
    "bbox": [10, 5, 20, 30.5],
    "segmentation": [[10, 5, 30, 5, 20, 35.5]],
    "keypoints": [20, 20, 2, 12, 9, 1, 0, 0, 0],
}
SMALL = {
    "images": [{"id": 9, "file_name": "a.jpg", "width": 60, "height": 40}],
    "annotations": [OBJECT],
    "categories": [PERSON],
}


def open_small(folder, content=SMALL, *arguments, **options):
    make_photo(0, 40, 60).save(folder / "a.jpg")
    (folder / "a.json").write_text(json.dumps(content), "utf-8-sig")
    return loaderd.Coco(folder, folder / "a.json", *arguments, **options)


def with_objects(*changes):
    return SMALL | {"annotations": [OBJECT | each for each in changes]}


@pytest.mark.parametrize(
    ("images", "file"),
    [
        ("coco-mini/val2017", "coco-mini/annotations/instances_val2017.json"),
        ("mmpose", "mmpose/test_coco.json"),
        ("panopticapi/input_images", "panopticapi/panoptic_coco_detection_format.json"),
    ],
)
def test_real_files_give_pycocotools_objects(formats, images, file):
    data, coco = (
        loaderd.Coco(formats / "coco" / images, formats / "coco" / file, masks=True),
        COCO(formats / "coco" / file),
    )
    assert len(data) == len(coco.imgs)
    for index, image_id in enumerate(sorted(coco.imgs)):
        if not (formats / "coco" / images / coco.imgs[image_id]["file_name"]).exists():
            continue
        sample = data.sample(index)
        objects = [each for each in coco.imgToAnns[image_id] if not each["iscrowd"]]
        boxes = np.array([each["bbox"] for each in objects], float).reshape(-1, 4)
        boxes[:, 2:] += boxes[:, :2]
        assert sample["image_id"] == image_id
        assert sample["labels"].tolist() == [each["category_id"] for each in objects]
        assert [data.classes[label] for label in sample["labels"]] == [
            coco.cats[n]["name"] for n in sample["labels"]
        ]
        assert np.allclose(
            sample["boxes"], boxes.clip(0, sample["image"].shape[:0:-1] * 2), atol=1e-3
        )
        for mask, each in zip(sample["masks"], objects, strict=True):
            assert np.array_equal(mask, coco.annToMask(each))


def test_any_polygons_and_runs_are_pycocotools(tmp_path):
    random = np.random.default_rng(0)
    shapes = [
        [
            random.uniform(-15, 75, 2 * random.integers(3, 9)).round(number % 3).tolist()
            for _ in range(1 + number % 2)
        ]
        for number in range(500)
    ]
    runs = [coco_masks.merge(coco_masks.frPyObjects(shape, 40, 60)) for shape in shapes]
    packed = [each | {"counts": each["counts"].decode()} for each in runs]
    listed = {"size": [40, 60], "counts": [0, 5, 100, 2295]}
    content = with_objects(*({"segmentation": each} for each in [*shapes, *packed, listed]))
    expected = coco_masks.decode([*runs, *runs, coco_masks.frPyObjects(listed, 40, 60)])
    assert np.array_equal(
        open_small(tmp_path, content, masks=True).sample(0)["masks"], expected.transpose(2, 0, 1)
    )


def follow(data, index, plain):
    """What torchvision makes of the plain sample, given our draws."""
    size = plain["image"].shape[1:]
    boxes = tv_tensors.BoundingBoxes(plain["boxes"].copy(), format="XYXY", canvas_size=size)
    points = tv_tensors.KeyPoints(plain["keypoints"][..., :2].copy(), canvas_size=size)
    kept, canvas = torch.arange(len(boxes)), Image.new("L", size[::-1])
    for step, drawn in zip(data.description["transform"], data.explain(index)["ops"], strict=True):
        transform = to_torchvision(step)
        if step["op"] == "SanitizeBoundingBoxes":
            result = transform({"boxes": boxes, "labels": torch.arange(len(kept))})
            boxes, kept = result["boxes"], kept[result["labels"]]
        elif drawn.get("applied", True):
            given = parameters(transform, drawn)
            if step["op"] == "RandomIoUCrop":
                middles = (boxes[:, :2] + boxes[:, 2:]) / 2 - torch.tensor(
                    [drawn["left"], drawn["top"]]
                )
                given["is_within_crop_area"] = (
                    (middles > 0) & (middles < torch.tensor([drawn["width"], drawn["height"]]))
                ).all(1)
            boxes, points = transform.transform(boxes, given), transform.transform(points, given)
            # After an expanded rotation torchvision's canvas can be a pixel short of its image.
            canvas = replay(step, [drawn], canvas)
            boxes.canvas_size = points.canvas_size = canvas.size[::-1]
    return boxes, points[kept], kept


@pytest.mark.parametrize(
    "steps",
    [
        [
            ops.RandomShortestSize([200, 300], 400),
            ops.RandomHorizontalFlip(1),
            ops.RandomVerticalFlip(),
        ],
        [
            ops.ScaleJitter([300, 300]),
            ops.RandomCrop(200, pad_if_needed=True, fill=9),
            ops.SanitizeBoundingBoxes(5),
        ],
        [
            ops.RandomZoomOut(side_range=[1, 2]),
            ops.RandomIoUCrop(sampler_options=[0]),
            ops.SanitizeBoundingBoxes(),
        ],
        [ops.RandomResizedCrop([90, 120]), ops.Pad([3, 9]), ops.CenterCrop(80)],
        [
            ops.Resize(150),
            ops.RandomRotation(180, expand=True),
            ops.RandomRotation(30, center=[9, 9]),
        ],
        [
            ops.Resize(150),
            ops.RandomAffine(30, [0.2, 0.2], [0.5, 2], [-9, 9, -9, 9]),
            ops.RandomPerspective(p=1),
        ],
    ],
    ids=lambda steps: steps[1].description["op"],
)
def test_objects_follow_the_image(formats, steps):
    files = formats / "coco/mmpose", formats / "coco/mmpose/test_coco.json"
    options = {"masks": True, "keypoints": True, "swap_sides": False}
    whole = loaderd.Coco(*files, **options)
    data = loaderd.Coco(*files, steps, **options).subset([0, 1, 2, 3] * 3)
    data.description["transform"] = described = [step.description for step in steps]
    for index in range(len(data)):
        plain, sample = whole.sample(index % 4), data.sample(index)
        boxes, points, kept = follow(data, index, plain)
        assert np.allclose(sample["boxes"], boxes, rtol=0, atol=0.01)
        labelled = plain["keypoints"][kept.numpy(), :, 2] > 0
        assert np.allclose(
            sample["keypoints"][labelled][:, :2], points[labelled], rtol=0, atol=0.01
        )
        assert not sample["keypoints"][~labelled].any()
        moves = [
            pair
            for pair in zip(described, data.explain(index)["ops"], strict=True)
            if "removed" not in pair[1]
        ]
        moves = list(map(list, zip(*moves, strict=True)))
        assert_same_bits(
            sample["image"], replay(*moves, Image.fromarray(plain["image"].transpose(1, 2, 0)))
        )
        for mask, number in zip(sample["masks"], kept, strict=True):
            expected = replay(
                *moves, Image.fromarray(plain["masks"][number]), interpolation="nearest", fill=0
            )
            assert np.array_equal(mask, expected)


def test_a_mirrored_left_eye_is_a_right_eye_and_one_cropped_away_is_unseen(tmp_path):
    def points(*steps):
        return (
            open_small(tmp_path, SMALL, list(steps), keypoints=True).sample(0)["keypoints"].tolist()
        )

    flip = ops.RandomHorizontalFlip(1)
    assert points(flip) == [[[39, 20, 2], [0, 0, 0], [47, 9, 1]]]
    assert points(flip, flip) == points() == [[[20, 20, 2], [12, 9, 1], [0, 0, 0]]]
    assert [point[2] for point in points(ops.Pad([-13, 0, -40, 0]))[0]] == [0, 0, 0]
    assert points(ops.Pad([-15, 0]), ops.Pad([15, 0])) == [[[20, 20, 2], [12, 9, 0], [0, 0, 0]]]


def test_iou_crops_have_torchvisions_distribution(tmp_path):
    data = open_small(tmp_path, with_objects({}, {"bbox": [35, 2, 24, 36]}), ops.RandomIoUCrop())
    boxes = tv_tensors.BoundingBoxes(
        [[10, 5, 30, 35.5], [35, 2, 59, 38]], format="XYXY", canvas_size=(40, 60)
    )
    torch.manual_seed(0)
    theirs = [v2.RandomIoUCrop().make_params([boxes]) for _ in range(COUNT // 10)]
    ours = [data.explain(0, epoch=epoch)["ops"][0] for epoch in range(COUNT)]
    none = dict.fromkeys(["top", "left", "height", "width"], -1)
    assert_alike(
        [none | each for each in ours],
        [none | each for each in theirs],
        {name: name for name in none},
    )


def test_fixed_size_crop_pads_the_right_and_the_bottom(tmp_path):
    plain, data = (
        open_small(tmp_path).sample(0),
        open_small(tmp_path, SMALL, ops.FixedSizeCrop([50, 45], 7)),
    )
    for epoch in range(9):
        left, sample = data.explain(0, epoch=epoch)["ops"][0]["left"], data.sample(0, epoch=epoch)
        assert np.array_equal(sample["image"][:, :40], plain["image"][..., left : left + 45])
        assert (sample["image"][:, 40:] == 7).all()
        assert sample["boxes"].tolist() == [[max(10 - left, 0), 5, 30 - left, 35.5]]


@pytest.mark.parametrize("resize", [v2.RandomShortestSize([60, 90], 120), v2.Resize([50, 50])])
def test_batches_are_as_torchvisions_detectors_take_them(shared, resize):
    steps = [
        resize,
        v2.ToImage(),
        v2.ToDtype(torch.float32, True),
        v2.ConvertBoundingBoxFormat("XYXY"),
        v2.SanitizeBoundingBoxes(),
        v2.ToPureTensor(),
    ]
    data = coco_mini(shared, from_torchvision(v2.Compose(steps)), masks=True)
    batch = next(iter(loaderd.Loader(data, 12, seed=0, num_workers=2)))
    by_hand = {"collate_fn": lambda samples: list(zip(*samples, strict=True))}
    for options in ({}, by_hand, {"batch_transform": lambda batch: batch}):
        images, targets = next(iter(DataLoader(data, 12, seed=0, num_workers=2, **options)))
        for index, (image, target) in enumerate(zip(images, targets, strict=True)):
            assert list(target) == ["boxes", "labels", "masks", "image_id"]
            for name, value in {"image": image, **target}.items():
                assert np.array_equal(value, data.sample(index)[name]) and np.array_equal(
                    value, batch[name][index]
                )
    assert loaderd.verify(data)


def test_crowds_and_empty_boxes_are_left_out_and_others_clamped(tmp_path):
    content = with_objects(
        {"iscrowd": 1}, {"bbox": [5, 5, 0, 9]}, {"bbox": [-3, 30, 9, 20], "image_id": "9"}
    )
    content["images"] = [*content["images"], content["images"][0] | {"id": 2}]
    data = open_small(tmp_path, content, ops.RandomIoUCrop(sampler_options=[1]), masks=True)
    assert [data.sample(n)["boxes"].tolist() for n in range(2)] == [[], [[0, 30, 6, 40]]]
    assert data.sample(0)["masks"].shape == (0, 40, 60)
    assert len(open_small(tmp_path, content, skip_empty=True)) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            {"bbox": [61, 0, 5, 5]},
            r"annotations\[1\] \(id 7\): its box \[61, 0, 5, 5\] lies outside a.jpg",
        ),
        ({"image_id": 4}, r"\(id 7\) is for the image id 4, which no image has"),
        ({"bbox": [1, 2, 3]}, "`bbox` must be left, top, width and height"),
        ({"bbox": [1, 2, None, 4]}, "no coordinate"),
        ({"category_id": "cat"}, "`category_id` must be a whole number"),
        ({"segmentation": []}, "has no `segmentation`"),
        ({"segmentation": [[5, 5, 20, 20]]}, "three corners or more"),
        ({"category_id": 99}, "the category id 99, which no category has"),
        ({"segmentation": [[1, 2, 3]]}, "2 at a time"),
        ({"segmentation": {"size": [60, 40], "counts": [2400]}}, "its mask is 40x60"),
        ({"segmentation": {"size": [40, 60], "counts": [5, 5]}}, "add up to 10"),
        ({"keypoints": [1, 1, 1]}, "has 1 keypoints, and an earlier one has 3"),
    ],
)
def test_a_wrong_annotation_is_named(tmp_path, change, message):
    with pytest.raises(loaderd.DataError, match=f"a.json: .*{message}"):
        open_small(tmp_path, with_objects({}, change), masks=True, keypoints=True)


def test_other_mistakes_are_named(tmp_path, formats):
    with pytest.raises(loaderd.DataError, match="this is a panoptic file"):
        loaderd.Coco(tmp_path, formats / "coco/panopticapi/panoptic_examples.json")
    with pytest.raises(loaderd.DataError, match="a list of results"):
        open_small(tmp_path, [OBJECT])
    turned = copy.deepcopy(SMALL)
    turned["images"][0] |= {"width": 40, "height": 60}
    with pytest.raises(loaderd.DataError, match="a.jpg: the image is 60x40.*check `exif`"):
        open_small(tmp_path, turned).sample(0)
    with pytest.raises(loaderd.ArgumentError, match="would move the image but not its boxes"):
        open_small(tmp_path, SMALL, ops.RandAugment())
    with pytest.raises(loaderd.ArgumentError, match="would copy objects into the padding"):
        open_small(tmp_path, SMALL, ops.Pad(9, padding_mode="reflect"))
    with pytest.raises(loaderd.DataError, match="1 of its 1 annotations are marked `iscrowd`"):
        open_small(tmp_path, with_objects({"iscrowd": 1}))
    assert (
        len(open_small(tmp_path, with_objects({"iscrowd": 1}), keep_crowds=True)[0][1]["boxes"])
        == 1
    )
    with pytest.raises(loaderd.ArgumentError, match="but not their boxes"):
        loaderd.Loader(open_small(tmp_path), batch_transform=ops.CutMix())


def test_preview_draws_boxes_and_masks(tmp_path):
    data = open_small(tmp_path, masks=True)
    command.run("preview", data.description, "--output", tmp_path / "sheet.png")
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))[6 + (224 - 149) // 2 :, 6:].astype(int)
    assert (sheet[int(5 * 224 / 60), 40:110] == [255, 0, 0]).all()
    inside, outside = sheet[40, 230 + 75], sheet[40, 230 + 150]
    assert inside[0] - inside[1] > 140 and len(set(outside)) == 1
