"""Every instruction set gives the bytes of the best one, which the other tests compare."""

from support.simd import assert_same_on_every_target

PROGRAM = """
images = []
dtypes = {"nearest": "float32", "bilinear": "float16", "bicubic": "bfloat16"}
for interpolation, dtype in dtypes.items():
    for channels_last in [False, True]:
        data = loaderd.ImageFolder(sys.argv[1], [
            ops.RandomResizedCrop((45, 83), interpolation=interpolation),
            ops.RandomHorizontalFlip(),
            ops.RandomApply([ops.ColorJitter(0.9, 0.9, 0.9, 0.5)]),
            ops.RandAugment(magnitude=12, interpolation=interpolation, fill=(1, 2, 3)),
            ops.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225], dtype, channels_last),
            ops.RandomErasing(value="random"),
        ])
        loader = loaderd.Loader(data, 8, num_workers=0, batch_transform=ops.MixUp())
        images += [batch["image"] for batch in loader]
    data = loaderd.ImageFolder(sys.argv[1], [
        ops.Resize((45, 83), "lanczos"),
        ops.RandomPerspective(interpolation=interpolation),
        ops.RandomApply([ops.GaussianBlur(9)]),
        ops.PillowBlur((0, 5), p=0.5),
        ops.TimmAugMix(interpolation=interpolation),
    ])
    images += [batch["image"] for batch in loaderd.Loader(data, 8, num_workers=0)]
"""


def test_every_target_gives_the_same_bytes(photos):
    assert_same_on_every_target(PROGRAM, photos)
