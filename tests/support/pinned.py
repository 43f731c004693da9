"""One stream whose digest every interface must give. To change it changes every user's results."""

import json

from support.data import ROOT, write_photos

# Of two shuffled epochs with seed 7.
DIGEST = 0x0C23A8A83DE2EB31
DESCRIPTION = json.loads((ROOT / "examples" / "train.json").read_text())


def describe(folder):
    """Writes the photos as PNG files, whose pixels no encoder's version changes."""
    return {**DESCRIPTION, "root": str(write_photos(folder, 20, "png"))}
