"""Writers of each container, from its specification, and what their tests share."""

import functools
import io
import struct
import tarfile

import loaderd

RECORDIO_MAGIC = struct.pack("<I", 0xCED7230A)


def samples_of(folder):
    """(file's bytes, label) for each photo of an ImageFolder, in its order."""
    classes = sorted(folder.iterdir())
    return [(path.read_bytes(), n) for n, at in enumerate(classes) for path in sorted(at.iterdir())]


def batches(dataset, batch_size=8, num_workers=0, **options):
    with loaderd.Loader(dataset, batch_size, num_workers=num_workers, **options) as loader:
        return list(loader)


def digest(dataset, batch_size=8, num_workers=0, **options):
    options.update(num_workers=num_workers, digest=True)
    with loaderd.Loader(dataset, batch_size, **options) as loader:
        for _ in loader:
            pass
        return loader.digest


def _crc_step(value):
    for _ in range(8):
        value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value


_CRC_TABLE = [_crc_step(byte) for byte in range(256)]


@functools.cache
def _masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[(crc ^ byte) & 255] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _nested(field, data):
    return _varint(field << 3 | 2) + _varint(len(data)) + data


def tf_example(features):
    """Each value is bytes or a list of integers."""
    entries = b""
    for key, value in features.items():
        if isinstance(value, bytes):
            feature = _nested(1, _nested(1, value))
        else:
            feature = _nested(3, _nested(1, b"".join(map(_varint, value))))
        entries += _nested(1, _nested(1, key.encode()) + _nested(2, feature))
    return _nested(1, entries)


def tf_header(length):
    packed = struct.pack("<Q", length)
    return packed + _masked_crc(packed)


def tf_frame(data):
    return tf_header(len(data)) + data + _masked_crc(data)


def tf_record(image, label):
    return tf_frame(tf_example({"image/encoded": image, "image/class/label": [label]}))


def recordio_record(image, label):
    """`label` is a number or a list. The record is cut wherever it holds the magic number."""
    array = label if isinstance(label, list) else []
    data = struct.pack(f"<IfQQ{len(array)}f", len(array), 0 if array else label, 0, 0, *array)
    data += image
    cuts = [at for at in range(0, len(data), 4) if data.startswith(RECORDIO_MAGIC, at)]
    ends = zip([0] + [cut + 4 for cut in cuts], [*cuts, len(data)], strict=True)
    kinds = [1, *[2] * (len(cuts) - 1), 3] if cuts else [0]
    return b"".join(
        RECORDIO_MAGIC + struct.pack("<I", kind << 29 | b - a) + data[a:b] + bytes((a - b) % 4)
        for kind, (a, b) in zip(kinds, ends, strict=True)
    )


def tar_bytes(members, format=tarfile.PAX_FORMAT):
    """Each member is (name, bytes) or a TarInfo with no data."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=format) as archive:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                archive.addfile(member)
            else:
                info = tarfile.TarInfo(member[0])
                info.size = len(member[1])
                archive.addfile(info, io.BytesIO(member[1]))
    return buffer.getvalue()


def tar_members(samples):
    for number, (image, label) in enumerate(samples):
        yield f"{number:06}.jpg", image
        yield f"{number:06}.cls", str(label).encode()


# For each dataset kind, the bytes of a shard of (image, label) pairs.
ENCODERS = {
    "TFRecord": lambda samples: b"".join(tf_record(*sample) for sample in samples),
    "RecordIO": lambda samples: b"".join(recordio_record(*sample) for sample in samples),
    "WebDataset": lambda samples: tar_bytes(tar_members(samples)),
}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path
