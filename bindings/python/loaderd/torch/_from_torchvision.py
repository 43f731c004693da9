"""Turns a torchvision `ImageFolder` into a native dataset."""

import os
from typing import Any

from torch.utils.data import Subset

from loaderd._dataset import Dataset
from loaderd._description import to_plain
from loaderd._errors import ArgumentError, DataError


def from_torchvision(dataset: Any) -> Dataset:
    """A native dataset with the files, labels and transform of an `ImageFolder`, or of a `Subset`.

    Raises an `ArgumentError` that names whatever cannot be translated.
    """
    from loaderd.torch._translate import translate  # imports torchvision

    folder, samples = _unwrap(dataset)
    _require_plain_folder(folder)
    root = os.path.abspath(folder.root)
    shared = {"root": root, "transform": to_plain(translate(folder.transform))}
    given_root = os.path.join(os.fspath(folder.root), "")
    paths = [_relative(os.fspath(path), given_root) for path, _ in samples]
    labels = [label for _, label in samples]
    # A short description if it means the same; the user may have filtered or reordered the files.
    if native := _open_folder({**shared, "dataset": "ImageFolder"}):
        same = native.classes == folder.classes and native.targets == labels
        if same and native._handle.names() == [os.path.join(root, path) for path in paths]:
            return native
    listed = {"dataset": "ImageList", "paths": paths, "labels": labels, "classes": folder.classes}
    return Dataset.from_description({**shared, **listed})


def _unwrap(dataset: Any) -> tuple[Any, list[Any]]:
    if type(dataset) is not Subset:
        return dataset, getattr(dataset, "samples", [])
    folder, samples = _unwrap(dataset.dataset)
    return folder, [samples[index] for index in dataset.indices] if samples else []


def _require_plain_folder(dataset: Any) -> None:
    from torchvision.datasets import ImageFolder
    from torchvision.datasets.folder import default_loader, pil_loader

    if not isinstance(dataset, ImageFolder):
        problem = f"a {type(dataset).__name__}, which is not an ImageFolder"
    elif type(dataset).__getitem__ is not ImageFolder.__getitem__:
        problem = f"the __getitem__ of {type(dataset).__name__}"
    elif dataset.target_transform is not None:
        problem = f"the target_transform {dataset.target_transform!r}"
    elif dataset.loader not in (default_loader, pil_loader):
        problem = f"the loader {dataset.loader!r}"
    else:
        return
    raise ArgumentError(
        f"from_torchvision cannot translate {problem}; loaderd.torch.DataLoader takes the dataset "
        "as it is"
    )


def _relative(path: str, root: str) -> str:
    return path.removeprefix(root) if path.startswith(root) else os.path.abspath(path)


def _open_folder(description: dict[str, Any]) -> Dataset | None:
    try:
        return Dataset.from_description(description)
    except DataError:  # the list of files says what the dataset is, whatever else is in the folder
        return None
