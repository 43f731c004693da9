"""Turns a torchvision `ImageFolder` into a native dataset, and a transform into ops."""

import copy
import os
import warnings
from collections.abc import Callable
from typing import Any

from torch.utils import data
from torch.utils.data import Subset

from loaderd._dataset import Dataset
from loaderd._description import to_plain
from loaderd._errors import ArgumentError, DataError, StorageError
from loaderd.ops import Op
from loaderd.torch._pipeline import Pipeline


def from_torchvision(source: data.Dataset[Any] | Callable[..., Any]) -> Any:
    """A native dataset with the files, labels and transform of an `ImageFolder`, or of a `Subset`.

    Given a transform, returns its ops, for any dataset's `transform` or for `batch_transform`. If a
    step has no op, the transform becomes a `Pipeline`, and the dataset an `ImageFolder` with that.
    """
    if callable(source) and not isinstance(source, data.Dataset):
        ops = _translate(source)
        return Pipeline(source) if ops is None else ops
    folder, samples = _unwrap(source)
    _require_plain_folder(folder)
    ops = _translate(folder.transform)
    if ops is None:
        result = copy.copy(folder)
        result.transform = Pipeline(folder.transform)
        result.samples = result.imgs = list(samples)
        result.targets = [label for _, label in samples]
    else:
        result = _open_natively(folder, samples, ops)
        vars(result).update(root=folder.root, samples=(fixed := _Fixed(samples)), imgs=fixed)
    return result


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


def _translate(transform: Any) -> list[Op] | None:
    from loaderd.torch._translate import Translation  # imports torchvision

    try:
        translation = Translation(transform.transform if type(transform) is Pipeline else transform)
    except ArgumentError:
        return None
    for caveat in translation.caveats.values():
        warnings.warn(caveat, stacklevel=3)
    return translation.ops


def _open_natively(folder: Any, samples: list[Any], ops: list[Op]) -> Any:
    from PIL import ImageFile

    # torchvision's ImageNet keeps its folder and its folders' names under other attributes.
    given_root = os.path.join(getattr(folder, "split_folder", folder.root), "")
    classes = getattr(folder, "wnids", folder.classes)
    root = os.path.abspath(given_root)
    shared = {"root": root, "transform": to_plain(ops)}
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
    elif len(dataset) != len(dataset.samples):
        problem = f"the __len__ of {type(dataset).__name__}"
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
    except StorageError:
        raise
    except DataError:  # the list of files says what the dataset is, whatever else is in the folder
        return None
