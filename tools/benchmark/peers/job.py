"""What a loader is asked to do in one turn."""

from dataclasses import dataclass
from pathlib import Path

MEAN = [0.485, 0.456, 0.406]
STD = [0.229, 0.224, 0.225]
# For loaders whose epochs begin with a stall: one that outlasts any turn.
ENDLESS_EPOCH = 1 << 20


@dataclass(frozen=True)
class Job:
    """If `train`, a shuffled RandomResizedCrop and flip; else Resize and CenterCrop in order."""

    # An ImageFolder whose classes are named by their labels.
    folder: str
    train: bool = True
    size: int = 224
    batch_size: int = 64
    workers: int = 1
    seconds: float = 2

    @property
    def resize(self) -> int:
        """The shorter side before the centre crop."""
        return self.size * 8 // 7

    def samples(self) -> list[tuple[Path, int]]:
        return [(path, int(path.parent.name)) for path in sorted(Path(self.folder).glob("*/*"))]

    def converted(self, suffix: str) -> Path:
        """Where a peer keeps the folder in its own format."""
        return Path(self.folder + suffix)
