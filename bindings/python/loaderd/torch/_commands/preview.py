"""`loaderd preview`: it writes the samples out as files, for the program to draw."""

import itertools
import json
import numbers
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from loaderd._cli import PROGRAM
from loaderd._errors import ArgumentError
from loaderd._python_parts import class_names
from loaderd.torch._commands.subject import FINE, Flags, Result, Subject
from loaderd.torch._objects import huggingface
from loaderd.torch._randomness.held_generators import used_objects

_SAMPLES = 24
_MAX_SAMPLES = 1024
_MAX_CHANNELS = 4
_LABEL_KEYS = ("label", "labels", "target", "cls", "y")


def preview(subject: Subject, flags: Flags) -> Result:
    wanted = flags.samples or _SAMPLES
    if wanted > _MAX_SAMPLES:
        raise ArgumentError(f"--samples is past the limit of {_MAX_SAMPLES} on a sheet")
    normalize, classes = _find_normalize(subject.dataset), _find_classes(subject.dataset)
    options: dict[str, Any] = {"batch_size": 1, "collate_fn": list, "num_workers": 0}
    about: list[dict[str, Any]] = []
    with tempfile.TemporaryDirectory() as folder, subject.open(flags, **options) as loader:
        for number, (sample,) in enumerate(itertools.islice(loader, wanted)):
            _write_ppm(Path(folder, f"{number}.ppm"), _to_rgb(_find_image(sample), normalize))
            index = number if subject.is_stream else int(loader.batch_info["index"][0])
            about.append({"index": index, "label": _find_label(sample, classes)})
        if not about:
            raise ArgumentError(f"{subject.name} has no samples")
        cells = _draw(folder, [each["label"] or "" for each in about], flags)
    samples = [
        {**each, "row": cell["row"], "column": cell["column"]}
        for each, cell in zip(about, cells, strict=True)
    ]
    rows = (f"{s['row']:>3} {s['column']:>6} {s['index']:>7}  {s['label'] or ''}" for s in samples)
    lines = ["row column  sample  label", *rows, f"Wrote {flags.output}."]
    return Result(FINE, {"output": flags.output, "samples": samples}, lines)


def _draw(folder: str, labels: list[str], flags: Flags) -> Any:
    classes = list(dict.fromkeys(labels))
    description = {
        "dataset": "ImageList",
        "root": folder,
        "paths": [f"{number}.ppm" for number in range(len(labels))],
        "labels": list(map(classes.index, labels)),
        "classes": classes,
    }
    arguments = [f"--samples={len(labels)}", f"--output={flags.output}", "--no-shuffle", "--json"]
    done = subprocess.run(
        [PROGRAM, "preview", "/dev/stdin", *arguments, *(["--force"] if flags.force else [])],
        input=json.dumps(description).encode(),
        capture_output=True,
    )
    if done.returncode != 0:
        raise ArgumentError(done.stderr.decode(errors="replace").strip().removeprefix("loaderd: "))
    return json.loads(done.stdout)["samples"]


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(part)
    else:
        yield value


def _find_image(sample: Any) -> Any:
    """As an array of shape (height, width, channels)."""
    # One of two dimensions is more likely a mask.
    for leaf in sorted(_leaves(sample), key=lambda leaf: getattr(leaf, "ndim", None) == 2):
        if hasattr(leaf, "getbands"):
            return np.asarray(leaf.convert("RGB"))
        if not isinstance(leaf, torch.Tensor | np.ndarray) or leaf.ndim not in (2, 3):
            continue
        is_tensor = isinstance(leaf, torch.Tensor)
        if isinstance(leaf, torch.Tensor):
            leaf = leaf.detach().cpu()
            leaf = (leaf.float() if leaf.is_floating_point() else leaf).numpy()
        array = np.atleast_3d(leaf)
        is_first, is_last = (0 < array.shape[side] <= _MAX_CHANNELS for side in (0, 2))
        if leaf.ndim == 3 and is_first and (is_tensor or not is_last):
            return array.transpose(1, 2, 0)
        if is_last and array.size > 0:
            return array
    raise ArgumentError(f"a sample has no image to draw; it is {sample!r:.200}")


def _find_normalize(dataset: Any) -> Any:
    steps = (each.value for each in used_objects({"dataset": dataset}))
    named = (step for step in steps if type(step).__name__ == "Normalize")
    return next((step for step in named if hasattr(step, "mean") and hasattr(step, "std")), None)


def _to_rgb(image: Any, normalize: Any) -> Any:
    if image.dtype != np.uint8:
        image = np.nan_to_num(image.astype(np.float64))
        if normalize is not None and np.size(normalize.mean) in (1, image.shape[2]):
            image = (image * np.asarray(normalize.std) + np.asarray(normalize.mean)).clip(0, 1)
        if image.min() < 0 or image.max() > 1:
            image = (image - image.min()) / (np.ptp(image) or 1)
        image = (255 * image).round().astype(np.uint8)
    return image[..., :3] if image.shape[2] >= 3 else image[..., [0, 0, 0]]


def _write_ppm(path: Path, rgb: Any) -> None:
    path.write_bytes(b"P6 %d %d 255\n" % (rgb.shape[1], rgb.shape[0]) + rgb.tobytes())


def _find_classes(dataset: Any) -> list[str]:
    return class_names(dataset) or huggingface.class_names(dataset)


def _find_label(sample: Any, classes: list[str]) -> str | None:
    if isinstance(sample, Mapping):
        sample = [[sample[key] for key in _LABEL_KEYS if key in sample], sample]
    for leaf in _leaves(sample):
        leaf = leaf.item() if getattr(leaf, "ndim", None) == 0 else leaf
        if isinstance(leaf, int) and 0 <= leaf < len(classes):
            return classes[leaf]
        if isinstance(leaf, str | numbers.Real):
            return str(leaf).encode(errors="replace").decode()
    return None
