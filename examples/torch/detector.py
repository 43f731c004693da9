"""Trains torchvision's Mask R-CNN for a few steps.

python detector.py IMAGES ANNOTATIONS.json
"""

import sys

import torch
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader

transform = [
    ops.RandomIoUCrop(),
    ops.RandomShortestSize([128, 160], max_size=224),
    ops.RandomHorizontalFlip(),
    ops.SanitizeBoundingBoxes(),
    ops.Normalize(0, 1),  # floats from 0 to 1, which the model normalises itself
]
data = loaderd.Coco(sys.argv[1], sys.argv[2], transform, masks=True)
loader = DataLoader(data, 1, shuffle=True, num_workers=2)
backbone = resnet_fpn_backbone(
    backbone_name="resnet18", weights=None, norm_layer=torch.nn.BatchNorm2d, trainable_layers=5
)
model = MaskRCNN(
    backbone, len(data.classes), min_size=160, max_size=224, box_batch_size_per_image=32
)
optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
for step, (images, targets) in zip(range(3), loader, strict=False):
    loss = sum(model(images, targets).values())
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.3f}")
