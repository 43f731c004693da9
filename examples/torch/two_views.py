"""Trains a model for a few steps to match two views of each image, as SimCLR does.

python two_views.py PHOTOS
"""

import sys

import torch
import torch.nn.functional as F
import torchvision

import loaderd
from loaderd import ops
from loaderd.torch import DataLoader

view = [
    ops.RandomResizedCrop(96, scale=(0.2, 1)),
    ops.RandomHorizontalFlip(),
    ops.RandomApply([ops.ColorJitter(0.4, 0.4, 0.4, 0.1)], p=0.8),
    ops.RandomGrayscale(0.2),
    ops.PillowBlur(p=0.5),
]
data = loaderd.ImageFolder(sys.argv[1], [ops.Views([view, view]), ops.Normalize(0.45, 0.225)])
loader = DataLoader(data, 8, shuffle=True, num_workers=2)
model = torchvision.models.resnet18(num_classes=128)
optimizer = torch.optim.AdamW(model.parameters(), 1e-4)
for step, (views, _) in zip(range(3), loader, strict=False):
    first, second = (F.normalize(model(images)) for images in views)
    loss = F.cross_entropy(first @ second.T / 0.1, torch.arange(len(first)))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.3f}")
