"""What loaders deliver, in a form that can be compared."""

import zlib

import loaderd
from support.data import train_ops


def small_crops(root, size=32):
    return loaderd.ImageFolder(root, train_ops(size))


def row(index, image, label):
    return int(index), zlib.crc32(image.tobytes()), int(label)


def rows(batches):
    """Each sample's index, pixel checksum and label, without the padding."""
    return [
        row(*sample)
        for batch in batches
        for valid, *sample in zip(
            *(batch[name] for name in ("valid", "index", "image", "label")), strict=True
        )
        if valid
    ]


def plain_rows(data, epochs=1, **options):
    """The stream with no workers and no batching."""
    with loaderd.Loader(data, num_workers=0, **options) as loader:
        return [each for _ in range(epochs) for each in rows(loader)]


def make_ranks(data, world_size, **options):
    return [
        loaderd.Loader(data, rank=rank, world_size=world_size, **options)
        for rank in range(world_size)
    ]


def global_rows(ranks):
    """One pass of every rank, put back in the global order."""
    passes = [list(loader) for loader in ranks]
    steps = range(max(map(len, passes)))
    return rows(batch for step in steps for own in passes for batch in own[step : step + 1])
