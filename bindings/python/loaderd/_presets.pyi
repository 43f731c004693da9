# Written by tools/stubs.py from the library's catalog.

from collections.abc import Iterable, Mapping, Sized
from typing import Any, SupportsFloat, SupportsIndex

from _typeshed import StrOrBytesPath

from loaderd._dataset import Dataset
from loaderd._op import Op

_Step = Op | Mapping[str, Any]

class Arrays(Dataset):
    """Images of one size in a uint8 array, a .npy file or an idx file, with their `labels`."""

    def __init__(
        self,
        images: Any,
        labels: Any | None = None,
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        classes: Iterable[str] | None = None,
        mode: str | None = None,
    ) -> None: ...

class Coco(Dataset):
    """Images with the boxes, masks and keypoints of a COCO annotation file, under one geometry."""

    def __init__(
        self,
        images: StrOrBytesPath,
        annotations: StrOrBytesPath,
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        masks: bool = False,
        keypoints: bool = False,
        skip_empty: bool = False,
        keep_crowds: bool = False,
        swap_sides: bool = True,
        exif: bool = False,
        load_truncated: bool = False,
        mode: str = "RGB",
    ) -> None: ...

class FileList(Dataset):
    """Images and labels that a CSV, TSV or text file lists."""

    def __init__(
        self,
        path: StrOrBytesPath,
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        root: StrOrBytesPath | None = None,
        classes: Iterable[str] | None = None,
        image: str | int | None = None,
        label: str | int | None = None,
        exif: bool = False,
        load_truncated: bool = False,
        mode: str = "RGB",
    ) -> None: ...

class ImageFolder(Dataset):
    """Images in one folder a class, with torchvision's order and labels."""

    def __init__(
        self,
        root: StrOrBytesPath,
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        classes: Iterable[str] | None = None,
        exif: bool = False,
        extensions: Iterable[str] | None = None,
        load_truncated: bool = False,
        mode: str = "RGB",
    ) -> None: ...

class ImageList(Dataset):
    """The image files in `paths`, which are absolute or relative to `root`, with their `labels`."""

    def __init__(
        self,
        paths: StrOrBytesPath | Iterable[StrOrBytesPath],
        labels: SupportsIndex | Iterable[SupportsIndex],
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        root: StrOrBytesPath = ".",
        classes: Iterable[str] | None = None,
        exif: bool = False,
        load_truncated: bool = False,
        mode: str = "RGB",
    ) -> None: ...

class PointClouds(Dataset):
    """Point clouds in .npy or KITTI .bin files, in one folder a class or all in `root`."""

    def __init__(
        self,
        root: StrOrBytesPath,
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        classes: Iterable[str] | None = None,
        columns: SupportsIndex | None = None,
    ) -> None: ...

class Range(Dataset):
    """The indices from 0 up to `length`, with no other field. `targets` are for `balance`."""

    def __init__(
        self,
        length: SupportsIndex,
        targets: SupportsIndex | Iterable[SupportsIndex] | None = None,
        classes: Iterable[str] | None = None,
    ) -> None: ...

class RecordIO(Dataset):
    """Images and labels in MXNet's .rec files."""

    def __init__(
        self,
        paths: StrOrBytesPath | Iterable[StrOrBytesPath],
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        exif: bool = False,
        load_truncated: bool = False,
        allow_empty: bool = False,
        mode: str = "RGB",
    ) -> None: ...

class Segmentation(Dataset):
    """Images and masks of class numbers, paired by relative stem, under one geometry."""

    def __init__(
        self,
        images: StrOrBytesPath,
        masks: StrOrBytesPath,
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        split: StrOrBytesPath | None = None,
        ignore_index: SupportsIndex = 255,
        remap: Mapping[Any, int] | Iterable[int] | None = None,
        image_suffix: str = "",
        mask_suffix: str = "",
        exif: bool = False,
        load_truncated: bool = False,
        mode: str = "RGB",
    ) -> None: ...

class TFRecord(Dataset):
    """Images, masks or points, and labels, under the named keys of tf.Example records."""

    def __init__(
        self,
        paths: StrOrBytesPath | Iterable[StrOrBytesPath],
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        image: str = "image/encoded",
        label: str | None = "image/class/label",
        label_offset: SupportsIndex = 0,
        exif: bool = False,
        load_truncated: bool = False,
        allow_empty: bool = False,
        mask: str | None = None,
        ignore_index: SupportsIndex = 255,
        remap: Mapping[Any, int] | Iterable[int] | None = None,
        points: str | None = None,
        columns: SupportsIndex | None = None,
        mode: str = "RGB",
    ) -> None: ...

class WebDataset(Dataset):
    """Images, masks or points, with labels or text, as the members of tar files that have the
    named extensions."""

    def __init__(
        self,
        paths: StrOrBytesPath | Iterable[StrOrBytesPath],
        transform: _Step | Iterable[_Step | Iterable[_Step]] | None = None,
        image: str | None = None,
        label: str | None = "cls",
        text: str | None = "txt",
        exif: bool = False,
        load_truncated: bool = False,
        allow_empty: bool = False,
        mask: str | None = None,
        ignore_index: SupportsIndex = 255,
        remap: Mapping[Any, int] | Iterable[int] | None = None,
        points: str | None = None,
        columns: SupportsIndex | None = None,
        mode: str = "RGB",
    ) -> None: ...

class balance(Dataset):
    """A dataset's classes in equal shares, or in those that `weights` lists by label."""

    def __init__(
        self,
        dataset: Dataset | Sized,
        weights: SupportsFloat | Iterable[SupportsFloat] | None = None,
        length: SupportsIndex | None = None,
    ) -> None: ...

class buckets(Dataset):
    """Orders a dataset in groups of `group_size` images of one size, or of the nearest of
    `ratios`."""

    def __init__(
        self,
        dataset: Dataset | Sized,
        group_size: SupportsIndex,
        ratios: SupportsFloat | Iterable[SupportsFloat] | None = None,
    ) -> None: ...

class concat(Dataset):
    """The samples of several datasets, one dataset after the other."""

    def __init__(
        self,
        datasets: Iterable[Dataset | Sized],
        different_classes: bool = False,
    ) -> None: ...

class mix(Dataset):
    """One shuffled stream of several datasets, in the shares that `weights` lists."""

    def __init__(
        self,
        datasets: Iterable[Dataset | Sized],
        weights: SupportsFloat | Iterable[SupportsFloat],
        length: SupportsIndex | None = None,
        different_classes: bool = False,
    ) -> None: ...

class subset(Dataset):
    """The samples of a dataset that `indices` lists, in that order."""

    def __init__(
        self,
        dataset: Dataset | Sized,
        indices: SupportsIndex | Iterable[SupportsIndex],
    ) -> None: ...
