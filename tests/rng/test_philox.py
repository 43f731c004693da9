import ctypes
from pathlib import Path

import numpy as np
import pytest

import loaderd

WORD = ctypes.c_uint64


def stream_id(name):
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
    xxh3.restype = WORD
    return xxh3(name, ctypes.c_size_t(len(name)), WORD(0))


@pytest.mark.parametrize(
    ("seed", "epoch", "index", "visit", "source"),
    [(0, 0, 0, 0, 0), (7, 1, 2, 3, 4), (2**64 - 1, 2**63, 2**40, 2**32 - 1, 2**31)],
)
def test_a_samples_stream_is_numpys_philox(seed, epoch, index, visit, source):
    library = ctypes.CDLL(Path(loaderd.__file__).with_name("libloaderd.so"))
    key = (WORD * 4)(seed, epoch, index, source << 32 | visit)
    words = (WORD * 11)()
    assert library.loaderd_random_bits(key, b"noise", words, ctypes.c_size_t(len(words))) == 0

    counter = index << 64 | epoch << 128 | visit << 192 | source << 224
    # NumPy increments the counter before its first output.
    oracle = np.random.Philox(counter=(counter - 1) % 2**256, key=seed | stream_id(b"noise") << 64)
    assert list(words) == oracle.random_raw(len(words)).tolist()
