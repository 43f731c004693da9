import io

import numpy as np
import pytest
from PIL import Image, ImageFile
from torchvision import datasets

import loaderd
from loaderd.torch import from_torchvision
from support.containers import write
from support.data import make_photo


@pytest.mark.parametrize("kept", [0.45, 0.7, 0.98])
@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("JPEG", "RGB", {}),
        ("JPEG", "L", {}),
        ("JPEG", "RGB", {"subsampling": 0, "restart_marker_rows": 1}),
        ("JPEG", "RGB", {"progressive": True}),
        ("PNG", "RGB", {}),
        ("PNG", "P", {}),
        ("BMP", "RGB", {}),
        ("BMP", "L", {}),
        ("PPM", "RGB", {}),
        ("PPM", "1", {}),
    ],
)
def test_cut_files_are_filled_in_as_by_pillow(format, mode, options, kept, tmp_path, monkeypatch):
    file = io.BytesIO()
    make_photo(1, 120, 150).convert(mode).save(file, format, **options)
    path = write(tmp_path / "a/cut.jpg", file.getvalue()[: int(kept * file.tell())])
    with pytest.raises(loaderd.DataError, match="truncated"):
        from_torchvision(datasets.ImageFolder(tmp_path)).sample(0)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    ours = from_torchvision(datasets.ImageFolder(tmp_path)).sample(0)["image"]
    with Image.open(path) as theirs:
        difference = ours.transpose(1, 2, 0).astype(int) - np.asarray(theirs.convert("RGB"))
    # Releases of libjpeg-turbo differ in how they smooth the blocks of unfinished scans.
    assert np.abs(difference).max() <= (1 if options.get("progressive") else 0)
