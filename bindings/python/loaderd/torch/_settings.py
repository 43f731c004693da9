"""The arguments that `DataLoader` adds to torch's."""

import os
from dataclasses import dataclass
from typing import Any, Literal


@dataclass
class Settings:
    """Apart from the loader's attributes: code written for torch's may use these names freely."""

    device: Any
    device_decode: bool
    rank: int | None
    world_size: int | None
    distributed: bool
    pad: bool | Literal["equal"] | None
    batch_transform: Any
    on_error: str
    max_error_rate: float
    digest: bool
    digest_log: str | os.PathLike[str] | None

    @property
    def shards(self) -> bool:
        return self.distributed or self.rank is not None or self.world_size is not None
