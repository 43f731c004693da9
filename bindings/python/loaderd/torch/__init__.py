"""A drop-in for torch's DataLoader that gives the same training run for any worker count."""

from loaderd.torch._dataloader import DataLoader
from loaderd.torch._from_torchvision import from_torchvision
from loaderd.torch._pipeline import Pipeline

__all__ = ["DataLoader", "Pipeline", "from_torchvision"]
