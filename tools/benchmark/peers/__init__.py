"""The loaders that compare.py times. Each has a module here, which runs in its own process.

A module has `batches(job)`, an endless generator of normalised float32 batches that leaves nothing
running once it is closed, or else keeps its own time in `images_per_second(job)`. It may have
`prepare(job)`, which copies the JPEGs into the peer's format.
"""

from dataclasses import dataclass, field

TORCH = ("torch==2.16.*", "torchvision==0.29.2")


@dataclass(frozen=True)
class Peer:
    name: str
    module: str
    # The distribution whose version is reported.
    package: str
    # What its own environment holds. With none, it runs in ours.
    requirements: tuple[str, ...] = ()
    # Worker counts to try, as multiples of the cores.
    workers_per_core: tuple[float, ...] = (1,)
    variables: dict[str, str] = field(default_factory=dict)
    # Where it does other work than torchvision's pipeline on Pillow.
    note: str = ""


TRIED = (0.5, 1, 2)
PEERS = {
    "loaderd": Peer("loaderd", "loaderd_python", "loaderd"),
    "loaderd-torch": Peer("loaderd.torch", "loaderd_torch", "loaderd"),
    "loaderd-command": Peer("loaderd bench", "loaderd_command", "loaderd"),
    "loaderd-avx2": Peer(
        "loaderd, no AVX-512", "loaderd_python", "loaderd", variables={"LOADERD_SIMD": "AVX2"}
    ),
    "torch-pillow": Peer("torch, Pillow", "torch_pillow", "torch", workers_per_core=TRIED),
    "torch-decode": Peer("torch, decode_image", "torch_decode", "torch", workers_per_core=TRIED),
    "dali": Peer(
        "DALI",
        "dali",
        "nvidia-dali-cuda130",
        ("nvidia-dali-cuda130==2.4.0", "numpy"),
        TRIED,
        note="on the CPU; in evaluation it resamples only the crop",
    ),
    "ffcv": Peer(
        "FFCV",
        "ffcv",
        "ffcv",
        ("ffcv==1.0.2", "numba", "opencv-python-headless", *TORCH),
        note="the same JPEGs in a .beton file; fast DCT, area resampling, channels last",
    ),
    "spdl": Peer(
        "SPDL",
        "spdl",
        "spdl",
        ("spdl==0.8.0", "numpy", TORCH[0]),
        TRIED,
        note="FFmpeg's decoder; resamples before converting colour, and only the crop",
    ),
    "turboloader": Peer(
        "TurboLoader",
        "turboloader",
        "turboloader",
        ("turboloader==2.39.0",),
        note="the same JPEGs in a tar file; scaled DCT, no antialiasing, no labels; in evaluation "
        "it squeezes the whole image, since its fast path has no centre crop",
    ),
    "tf-data": Peer(
        "tf.data",
        "tf_data",
        "tensorflow-cpu",
        ("tensorflow-cpu==2.22.*",),
        note="the same JPEGs in TFRecords; fast DCT, no antialiasing, channels last, unordered; "
        "tunes its own threads",
    ),
}
