"""A drop-in for torch's DataLoader that gives the same training run for any worker count."""

from loaderd.torch._dataloader import DataLoader
from loaderd.torch._from_torchvision import from_torchvision

__all__ = ["DataLoader", "from_torchvision"]
