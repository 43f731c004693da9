"""Turns torchvision's and timm's datasets into native ones, and their transforms into ops."""

import copy
import os
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from torch.utils import data
from torch.utils.data import Subset

from loaderd._dataset import KINDS, Dataset
from loaderd._description import to_plain
from loaderd._errors import ArgumentError, DataError, StorageError
from loaderd.ops import Op
from loaderd.torch._pipeline import Pipeline
from loaderd.torch._translate_timm import timm_name


def from_torchvision(source: data.Dataset[Any] | Callable[..., Any]) -> Any:
    """A native dataset with the images, labels and transform of `source`, or of a `Subset` of it.

    It takes `ImageFolder`, CIFAR, MNIST, SVHN and timm's `ImageDataset`. Given a transform, it
    returns its ops, for any dataset's `transform` or for `batch_transform`. If a step has no op,
    the transform becomes a `Pipeline`, and the dataset a copy with that.
    """
    if callable(source) and not isinstance(source, data.Dataset):
        ops = _translate(source, None)
        return Pipeline(source) if ops is None else ops
    whole, indices = _unwrap(source)
    held = _look_into(whole)
    ops = _translate(whole.transform, held.channels)
    if ops is None:
        return _with_pipeline(whole, indices)
    if isinstance(held, _InMemory):
        rows = slice(None) if indices is None else indices
        return KINDS["Arrays"](held.images[rows], held.labels[rows], ops, held.classes)
    samples = held.samples if indices is None else [held.samples[index] for index in indices]
    result = _open_natively(held._replace(samples=samples), ops)
    root = getattr(whole, "root", held.root)
    vars(result).update(root=root, samples=(fixed := _Fixed(samples)), imgs=fixed)
    return result


class _InMemory(NamedTuple):
    images: Any
    labels: Any
    classes: list[str] | None
    channels: int


class _InFiles(NamedTuple):
    root: Any
    samples: list[Any]
    classes: list[str] | None
    channels: int = 3


class _Fixed(list[Any]):
    """A native dataset has its own list, so changing this one would change nothing."""

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise ArgumentError(
            "a native dataset's samples cannot be changed; change the ImageFolder's and call "
            "from_torchvision again, or use `subset`"
        )

    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return _Fixed, (list(self),)


def _translate(transform: Any, channels: int | None) -> list[Op] | None:
    from loaderd.torch._translate import Translation  # imports torchvision

    try:
        translation = Translation(
            transform.transform if type(transform) is Pipeline else transform, channels=channels
        )
    except ArgumentError:
        return None
    for caveat in translation.caveats.values():
        warnings.warn(caveat, stacklevel=3)
    return translation.ops


def _with_pipeline(whole: Any, indices: list[int] | None) -> Any:
    result = copy.copy(whole)
    result.transform = Pipeline(whole.transform)
    if not hasattr(whole, "imgs"):
        return result if indices is None else Subset(result, indices)
    result.samples = result.imgs = [
        whole.samples[at] for at in (range(len(whole)) if indices is None else indices)
    ]
    result.targets = [label for _, label in result.samples]
    return result


def _open_natively(files: _InFiles, ops: list[Op]) -> Any:
    from PIL import ImageFile

    given_root, samples, classes = os.path.join(files.root, ""), files.samples, files.classes
    root = os.path.abspath(given_root)
    shared = {"root": root, "transform": to_plain(ops)}
    if files.channels == 1:
        shared["mode"] = "L"
    if ImageFile.LOAD_TRUNCATED_IMAGES:
        shared["load_truncated"] = True
    paths = [_relative(os.fspath(path), given_root) for path, _ in samples]
    labels = [label for _, label in samples]
    # A short description if it means the same; the user may have filtered or reordered the files.
    if native := _open_folder({**shared, "dataset": "ImageFolder"}):
        same = native.classes == classes and native.targets == labels
        if same and native._handle.names() == [os.path.join(root, path) for path in paths]:
            return native
    listed = {"dataset": "ImageList", "paths": paths, "labels": labels, "classes": classes}
    return Dataset.from_description({**shared, **listed})


def _unwrap(dataset: Any) -> tuple[Any, list[int] | None]:
    if type(dataset) is not Subset:
        return dataset, None
    whole, inner = _unwrap(dataset.dataset)
    return whole, [int(index) if inner is None else inner[index] for index in dataset.indices]


def _look_into(dataset: Any) -> _InMemory | _InFiles:
    from torchvision.datasets import CIFAR10, MNIST, SVHN, ImageFolder
    from torchvision.datasets.folder import default_loader, pil_loader

    kind = next(
        (each for each in (ImageFolder, CIFAR10, MNIST, SVHN) if isinstance(dataset, each)), None
    )
    if kind is None and timm_name(dataset) != "ImageDataset":
        _refuse(
            f"a {type(dataset).__name__}, which is not an ImageFolder, CIFAR, MNIST, SVHN or "
            "timm's ImageDataset (for COCO's files, use loaderd.Coco)"
        )
    if kind is not None and type(dataset).__getitem__ is not kind.__getitem__:
        _refuse(f"the __getitem__ of {type(dataset).__name__}")
    if dataset.target_transform is not None:
        _refuse(f"the target_transform {dataset.target_transform!r}")
    if kind is None:
        return _look_into_timms(dataset)
    if len(dataset) != len(dataset.samples if kind is ImageFolder else dataset.data):
        _refuse(f"the __len__ of {type(dataset).__name__}")
    if kind is SVHN:
        return _InMemory(dataset.data.transpose(0, 2, 3, 1), np.asarray(dataset.labels), None, 3)
    if kind is not ImageFolder:
        labels, classes = np.asarray(dataset.targets), list(dataset.classes)
        are_named = len(set(classes)) == len(classes) and np.isin(labels, range(len(classes))).all()
        return _InMemory(
            np.asarray(dataset.data),
            labels,
            classes if are_named else None,
            1 if kind is MNIST else 3,
        )
    if dataset.loader not in (default_loader, pil_loader):
        _refuse(f"the loader {dataset.loader!r}")
    # torchvision's ImageNet keeps its folder and its folders' names under other attributes.
    root = getattr(dataset, "split_folder", dataset.root)
    return _InFiles(root, dataset.samples, getattr(dataset, "wnids", dataset.classes))


def _look_into_timms(dataset: Any) -> _InFiles:
    reader = dataset.reader
    if timm_name(reader) != "ReaderImageFolder":
        _refuse(f"the reader {type(reader).__name__}")
    if dataset.load_bytes or getattr(dataset, "additional_features", None):
        _refuse("load_bytes or additional_features")
    if dataset.input_img_mode not in ("RGB", "L"):
        _refuse(f"the input_img_mode {dataset.input_img_mode!r}")
    numbers = reader.class_to_idx
    is_dense = sorted(numbers.values()) == list(range(len(numbers)))
    classes = sorted(numbers, key=numbers.get) if is_dense else None
    return _InFiles(reader.root, reader.samples, classes, len(dataset.input_img_mode))


def _refuse(problem: str) -> NoReturn:
    raise ArgumentError(
        f"from_torchvision cannot translate {problem}; loaderd.torch.DataLoader takes the dataset "
        "as it is"
    )


def _relative(path: str, root: str) -> str:
    return path.removeprefix(root) if path.startswith(root) else os.path.abspath(path)


def _open_folder(description: dict[str, Any]) -> Dataset | None:
    try:
        return Dataset.from_description(description)
    except StorageError:
        raise
    except DataError:  # the list of files says what the dataset is, whatever else is in the folder
        return None
