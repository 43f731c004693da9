"""Files that Pillow and tifffile write, against what Pillow reads."""

import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

import loaderd
from loaderd import ops
from support.data import make_photo
from support.oracle import assert_matches, assert_same_bits, folder_of, replay
from support.simd import assert_same_on_every_target

PHOTO = make_photo(1, 45, 83)
PIXELS = np.asarray(PHOTO)


def encode(format, mode="RGB", **options):
    image = PHOTO.convert(mode)
    if "A" in mode:
        image.putalpha(make_photo(2, 45, 83).getchannel(0))
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def few_colors(bits):
    file = io.BytesIO()
    PHOTO.quantize(1 << bits).save(file, "png", bits=bits)
    return file.getvalue()


def tiff(array, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, **options)
    return file.getvalue()


def bmp(depth, pixels, table=b"", compression=0, width=5, height=3):
    colors = len(table) // 4 if depth <= 8 else 0
    header = struct.pack(
        "<IiiHHIIiiII", 40, width, height, 1, depth, compression, 0, 0, 0, colors, 0
    )
    return b"BM" + struct.pack("<III", 0, 0, 54 + len(table)) + header + table + pixels


def noise(count):
    return np.random.default_rng(count).bytes(count)


def png(width, height, bits, color_type, stream):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, 0)
    bodies = [header, b"IDAT" + stream[:9], b"IDAT" + stream[9:], b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, bodies))


def filtered_png(pixel_bits, bits, color_type, filters=(4, 0, 1, 2, 3) * 40, extra=b""):
    """Any bytes are valid differences. Small ones make the ties that Paeth's filter must break."""
    width = 40
    rows = np.random.default_rng(0).integers(-2, 3, (len(filters), 1 + width * pixel_bits // 8))
    rows[:, 0] = filters
    stream = zlib.compress(rows.astype(np.uint8).tobytes() + extra)
    return png(width, len(filters), bits, color_type, stream)


DEEP = PIXELS.astype(np.uint16) * 251
FILES = {
    **{f"png-{mode}": encode("png", mode) for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]},
    **{f"bmp-{mode}": encode("bmp", mode) for mode in ["1", "L", "P", "RGB", "RGBA"]},
    **{
        f"png-filters-{layout[0]}-bits": filtered_png(*layout)
        for layout in [(2, 2, 0), (8, 8, 0), (16, 8, 4), (24, 8, 2), (32, 8, 6), (48, 16, 2)]
    },
    **{f"png-palette-{bits}-bits": few_colors(bits) for bits in [1, 2, 4]},
    "png-extra-bytes": filtered_png(24, 8, 2, extra=b"left over"),
    "bmp-top-down": bmp(24, noise(48), height=-3),
    "bmp-555": bmp(16, noise(36)),
    "bmp-565": bmp(16, noise(36), struct.pack("<III", 0xF800, 0x7E0, 0x1F), 3),
    "bmp-4-bit": bmp(4, noise(12), noise(64)),
    "bmp-runs-8": bmp(8, b"\5\1\0\0\0\3\1\2\3\0\2\2\0\0\5\3\0\0\0\1", noise(16), 1),
    "bmp-runs-4": bmp(4, b"\5\x12\0\0\0\4\x12\x30\1\x10\0\0\5\x21\0\0\0\1", noise(16), 2),
    "bmp-runs-4-odd": bmp(4, b"\0\5\x12\x30\x10\0\0\0" * 3 + b"\0\1", noise(16), 2),
    "bmp-8-bit-black-and-white": bmp(8, b"\0\1\1\0\1\0\0\0" * 3, b"\0\0\0\0\xff\xff\xff\0"),
    "bmp-os2": b"BM" + struct.pack("<IIIIHHHH", 0, 0, 26, 12, 5, 3, 1, 24) + noise(48),
    **{f"pnm-{mode}": encode("ppm", mode) for mode in ["1", "L", "RGB", "F"]},
    "pnm-text-bits": b"P1 3 2\n101\n0 1 0\n",
    "pnm-text-grey": b"P2\r\n# by hand\r\n2 2\r\n15\r\n0 7\r\n8 15\r\n",
    "pnm-comment-between-numbers": b"P2 2 1 255 1# by hand\n2\n",
    "pnm-text-color": b"P3 1 2 255 1 2 3 4 5 6\n",
    "pnm-16-bit": b"P6 5 3 65535\n" + noise(90),
    "pnm-largest-100": b"P5 101 1 100\n" + bytes(range(101)),
    "webp-lossy": encode("webp"),
    "webp-lossless": encode("webp", lossless=True),
    "webp-alpha": encode("webp", "RGBA"),
    "webp-animated": encode("webp", save_all=True, append_images=[make_photo(3, 45, 83)]),
    **{
        f"tiff-{mode}": encode("tiff", mode)
        for mode in ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "CMYK", "I", "F"]
    },
    **{
        f"tiff-{how}": encode("tiff", compression=how)
        for how in ["tiff_lzw", "packbits", "tiff_adobe_deflate", "jpeg"]
    },
    "tiff-jpeg-ycbcr": encode("tiff", "YCbCr", compression="jpeg"),
    "tiff-lzw-ycbcr": encode("tiff", "YCbCr", compression="tiff_lzw"),
    "tiff-fax": encode("tiff", "1", compression="group4"),
    "tiff-pages": encode("tiff", save_all=True, append_images=[make_photo(3, 9, 9)]),
    "tiff-strips": tiff(PIXELS, rowsperstrip=7),
    "tiff-tiles": tiff(PIXELS, tile=(16, 32), compression="zlib"),
    "tiff-planes": tiff(PIXELS.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "tiff-big": tiff(PIXELS, bigtiff=True),
    "tiff-16-bit-big-endian": tiff(DEEP, byteorder=">"),
    "tiff-16-bit-planes": tiff(DEEP.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
    "tiff-floats-big-endian": tiff(
        PIXELS[..., 0] / np.float32(2), byteorder=">", compression="zlib"
    ),
    "tiff-not-a-number": tiff(np.float32([[np.nan, np.inf, -np.inf, 7.9]])),
    "tiff-white-is-zero": tiff(PIXELS[..., 0], photometric="miniswhite"),
    "tiff-bits-white-is-zero": tiff(PIXELS[..., 0] > 99, photometric="miniswhite"),
    "tiff-floats-out-of-range": tiff(PIXELS[..., 0] * np.float32(1.7) - 90),
    "tiff-any-inks": tiff(np.dstack([PIXELS, PIXELS[::-1, :, :1]]), photometric="separated"),
    "tiff-premultiplied": tiff(
        np.dstack([PIXELS // 2, PIXELS[..., :1] | 128]), extrasamples=["assocalpha"]
    ),
}


def dataset_of(tmp_path, file, transform=(), **arguments):
    """The name says JPEG, whatever the file holds."""
    (tmp_path / "image.jpg").write_bytes(file)
    return folder_of(tmp_path, transform, **arguments)


@pytest.mark.parametrize("name", FILES)
def test_a_file_and_its_windows_decode_as_in_pillow(tmp_path, name):
    assert_matches(dataset_of(tmp_path, FILES[name]))
    cropped = dataset_of(tmp_path, FILES[name], [ops.RandomResizedCrop(20)])
    for seed in range(3):
        assert_matches(cropped, seed=seed)


def test_a_bmp_palette_of_the_16_darkest_greys_is_followed(tmp_path):
    palette = b"".join(bytes([level, level, level, 0]) for level in range(16))
    data = dataset_of(tmp_path, bmp(4, b"\x01\x9f\0\0", palette, width=4, height=1))
    assert data.sample(0)["image"].tolist() == [[[0, 1, 9, 15]]] * 3


def test_every_simd_target_decodes_alike(tmp_path):
    for name, file in FILES.items():
        (tmp_path / f"{name}.jpg").write_bytes(file)
    program = """
data = loaderd.ImageFolder(sys.argv[1], classes=["."])
images = (data.sample(index)["image"] for index in range(len(data)))
"""
    assert_same_on_every_target(program, tmp_path)


@pytest.mark.parametrize("format", ["png", "ppm", "tiff"])
def test_deep_grey_keeps_its_high_byte(tmp_path, format):
    file = io.BytesIO()
    Image.fromarray(DEEP[..., 0]).save(file, format)
    assert (dataset_of(tmp_path, file.getvalue()).sample(0)["image"] == DEEP[..., 0] >> 8).all()


@pytest.mark.parametrize(
    "name", ["png-RGB", "bmp-RGB", "pnm-RGB", "webp-lossy", "tiff-strips", "tiff-tiff_lzw"]
)
def test_a_truncated_file_is_refused_even_if_the_crop_misses_the_damage(tmp_path, name):
    file = FILES[name]
    data = dataset_of(tmp_path, file[: len(file) * 9 // 10], [ops.CenterCrop(1)])
    with pytest.raises(loaderd.DataError, match=r"image\.jpg: .*truncated"):
        data.sample(0)


def test_a_damaged_png_is_refused(tmp_path):
    flipped = bytearray(FILES["png-RGB"])
    flipped[-14] ^= 1  # in the checksum of the pixels
    for file in [flipped, filtered_png(8, 8, 0, filters=[1, 5])]:
        with pytest.raises(loaderd.DataError, match="the PNG file is damaged"):
            dataset_of(tmp_path, file).sample(0)


def huge_jpeg():
    file = encode("jpeg")
    return file.replace(struct.pack(">BHH", 8, 45, 83), struct.pack(">BHH", 8, 20000, 20000))


def huge_webp():
    side = 16383
    bits = b"VP8L" + struct.pack("<IBI", 22, 0x2F, (side - 1) * (1 + (1 << 14))) + bytes(17)
    return b"RIFF" + struct.pack("<I", 4 + len(bits)) + b"WEBP" + bits


def huge_tiff():
    file = encode("tiff", compression="tiff_lzw")
    for tag, side in [(256, 83), (257, 45), (278, 45)]:
        file = file.replace(
            struct.pack("<HHIH", tag, 3, 1, side), struct.pack("<HHIH", tag, 3, 1, 20000)
        )
    return file


HUGE = {
    "png": png(20000, 20000, 8, 2, b""),
    "jpeg": huge_jpeg(),
    "webp": huge_webp(),
    "tiff": huge_tiff(),
    "bmp": bmp(24, b"", width=20000, height=20000),
    "pnm": b"P6 20000 20000 255\n",
}


@pytest.mark.parametrize("name", HUGE)
def test_an_image_past_the_pixel_limit_is_refused_from_its_header(tmp_path, name):
    with pytest.raises(loaderd.DataError, match="past the limit of 178956970 pixels"):
        dataset_of(tmp_path, HUGE[name]).sample(0)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (b"", "empty"),
        (encode("gif"), "a GIF image"),
        (b"<!DOCTYPE html><html>", "an HTML page"),
        (b"hello", "no known format"),
    ],
    ids=["empty", "gif", "html", "unknown"],
)
def test_another_kind_of_file_is_named(tmp_path, file, cause):
    with pytest.raises(loaderd.DataError, match=cause):
        dataset_of(tmp_path, file).sample(0)


@pytest.mark.parametrize("format", ["jpeg", "png", "webp", "tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_sizes_and_crops_follow_the_orientation(tmp_path, format, orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    file = encode(format, exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    assert_same_bits(dataset_of(tmp_path, file, exif=True).sample(0)["image"], upright)
    cropped = dataset_of(tmp_path, file, [ops.RandomResizedCrop(20)], exif=True)
    expected = replay(cropped.description["transform"], cropped.explain(0)["ops"], upright)
    assert_same_bits(cropped.sample(0)["image"], expected)
    assert_matches(dataset_of(tmp_path, file))


def test_an_orientation_in_xmp_counts_as_in_pillow(tmp_path):
    file = encode("jpeg", xmp=b'<x tiff:Orientation="6"/>')
    found = dataset_of(tmp_path, file, exif=True).sample(0)["image"]
    assert found.shape == (3, 83, 45)
    assert_same_bits(found, ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
