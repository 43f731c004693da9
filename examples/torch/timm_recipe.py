"""Trains a timm model for a few steps with timm's own recipe, which runs natively.

    python timm_recipe.py PHOTOS [--pretrained]

It first checks that the model gives the same logits through timm's loader and through loaderd.
"""

import argparse

import timm.data
import timm.loss
import torch

from loaderd.torch import DataLoader, from_torchvision

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos")
parser.add_argument("--pretrained", action="store_true")
given = parser.parse_args()

model = timm.create_model("resnet18.a1_in1k", pretrained=given.pretrained).eval()
config = timm.data.resolve_model_data_config(model)
dataset = timm.data.ImageDataset(given.photos)

theirs = timm.data.create_loader(
    dataset, batch_size=8, use_prefetcher=False, num_workers=1, **config
)
ours = DataLoader(from_torchvision(dataset), 8, num_workers=2)
with torch.no_grad():
    for (their_images, _), (our_images, _) in zip(theirs, ours, strict=True):
        assert model(their_images).equal(model(our_images))
print(f"The logits of all {len(dataset)} images are the same.")

dataset.transform = timm.data.create_transform(
    160, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.25, re_mode="pixel"
)
mixup = from_torchvision(timm.data.Mixup(mixup_alpha=0.8, cutmix_alpha=1.0, num_classes=1000))
loader = DataLoader(
    from_torchvision(dataset), 8, shuffle=True, num_workers=2, batch_transform=mixup
)
optimizer = torch.optim.AdamW(model.train().parameters(), 1e-4)
for step, (images, targets) in zip(range(3), loader, strict=False):
    loss = timm.loss.SoftTargetCrossEntropy()(model(images), targets)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"step {step}: loss {loss.item():.3f}")
