"""What Pillow and torchvision make of a sample, given the parameters that `explain` reports."""

import numpy as np
import torch
from PIL import Image, ImageFilter, ImageOps
from torchvision.transforms import v2
from torchvision.transforms.v2 import functional as F

import loaderd

JITTERS = ["brightness", "contrast", "saturation", "hue"]


def folder_of(root, transform=None, **arguments):
    """Every image below `root`, as one class."""
    return loaderd.ImageFolder(root, transform, classes=["."], **arguments)


def to_torchvision(description):
    arguments = {k: v for k, v in description.items() if k not in ("op", "seed")}
    if "policy" in arguments:
        arguments["policy"] = v2.AutoAugmentPolicy(arguments["policy"])
    return getattr(v2, description["op"])(**arguments)


def to_tensor(array):
    if array.dtype.name == "bfloat16":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _bytes_of(tensor):
    # `contiguous` would leave any stride on a side of length 1.
    return tensor.clone(memory_format=torch.contiguous_format).view(torch.uint8).numpy()


def assert_same_bits(array, expected, context=""):
    if isinstance(expected, Image.Image):
        expected = F.pil_to_tensor(expected)
    found = to_tensor(array)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), context
    found, expected = (_bytes_of(tensor) for tensor in (found, expected))
    wrong = np.count_nonzero(found != expected)
    assert wrong == 0, f"{wrong} of {found.size} bytes differ: {context}"


def assert_matches(data, indices=None, mode="RGB", **key):
    """Each sample has torchvision's bits."""
    transform = data.description["transform"]
    for index in range(len(data)) if indices is None else indices:
        drawn = data.explain(index, **key)
        with Image.open(drawn["source"]) as image:
            expected = replay(transform, drawn["ops"], image.convert(mode))
        found = data.sample(index, **key)["image"]
        if any(op.get("channels_last") for op in transform):
            found = found.transpose(2, 0, 1)
        assert_same_bits(found, expected, f"{transform} {drawn}")


def replay(descriptions, explanations, image, **overrides):
    """`overrides` replace the arguments of the ops that have them, as for a mask."""
    descriptions = descriptions if isinstance(descriptions, list) else [descriptions]
    for description, drawn in zip(descriptions, explanations, strict=True):
        assert description["op"] == drawn["op"]
        if not drawn.get("applied", True):
            continue
        if "transforms" in description:
            inner = description["transforms"]
            inner = inner[drawn["choice"]] if "choice" in drawn else inner
            image = replay(inner, drawn["ops"], image, **overrides)
        else:
            image = _replay_op(description, drawn, image, overrides)
    return image


def _replay_op(description, drawn, image, overrides):
    name = description["op"]
    if name == "Normalize":
        return _normalize(image, **description)
    if name == "ResizeWithPad":
        return _resize_with_pad(image, **description | overrides)
    if name == "PillowBlur":
        return image.filter(ImageFilter.GaussianBlur(drawn["radius"]))
    if name == "Pad":
        image, description = _crop_by_negative_padding(image, description)
    transform = to_torchvision(description)
    if "interpolation" in overrides:
        transform.interpolation = overrides["interpolation"]
    if "fill" in overrides:
        transform._fill = {"others": overrides["fill"]}
    if name in ("AutoAugment", "RandAugment", "TrivialAugmentWide"):
        for change in drawn["ops"]:
            image = transform._apply_image_or_video_transform(
                image, change["op"], change["magnitude"], transform.interpolation, transform._fill
            )
        return image
    return transform.transform(image, parameters(transform, drawn, F.get_dimensions(image)[0]))


def _crop_by_negative_padding(image, description):
    """torchvision would crop by NumPy integers, which Pillow 13.1 refuses."""
    sides = np.resize(description["padding"], 4)
    image = ImageOps.crop(image, tuple(np.maximum(-sides, 0).tolist()))
    return image, description | {"padding": np.maximum(sides, 0).tolist()}


def parameters(transform, drawn, channels=3):
    """`drawn` in the form of the transform's `make_params`."""
    match drawn["op"]:
        case "RandomCrop":
            return drawn | {"needs_pad": True, "needs_crop": True}
        case "RandomShortestSize" | "RandomResize" | "ScaleJitter":
            return {"size": (drawn["height"], drawn["width"])}
        case "RandomGrayscale":
            return {"num_input_channels": channels}
        case "RandomPerspective":
            return {"coefficients": drawn["coefficients"]}
        case "GaussianBlur":
            return {"sigma": [drawn["sigma"]] * 2}
        case "RandomChannelPermutation":
            return {"permutation": drawn["permutation"] if channels == 3 else [0]}
        case "RandomPhotometricDistort":
            order = drawn.get("permutation") if channels == 3 else None
            factors = {f"{name}_factor": drawn.get(name) for name in JITTERS}
            return factors | {
                "contrast_before": drawn["contrast_before"],
                "channel_permutation": order,
            }
        case "ColorJitter":
            factors = {f"{name}_factor": drawn.get(name) for name in JITTERS}
            return factors | {"fn_idx": [JITTERS.index(name) for name in drawn["order"]]}
        case "RandomErasing":
            box = {"i": drawn["top"], "j": drawn["left"], "h": drawn["height"], "w": drawn["width"]}
            return box | {"v": torch.tensor(transform.value)[:, None, None]}
    return {name: value for name, value in drawn.items() if name not in ("op", "applied", "view")}


def _normalize(image, mean, std, dtype="float32", scaling="divide", **_):
    if scaling == "divide":
        scaled = F.pil_to_tensor(image).float().div(255)  # as ToTensor
    else:
        scaled = v2.ToDtype(torch.float32, scale=True)(F.pil_to_tensor(image))
    return v2.Normalize(np.ravel(mean).tolist(), np.ravel(std).tolist())(scaled).to(
        getattr(torch, dtype)
    )


def _resize_with_pad(image, size, interpolation="bilinear", fill=0, centering=(0.5, 0.5), **_):
    size = (size, size) if isinstance(size, int) else size[::-1]
    if image.mode == "RGB":
        fill = (fill,) * 3 if isinstance(fill, int) else tuple(fill)
    return ImageOps.pad(image, size, Image.Resampling[interpolation.upper()], fill, centering)
