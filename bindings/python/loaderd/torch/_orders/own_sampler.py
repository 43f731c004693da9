"""`loader.sampler` when none was given: it shows the loader's order and sets its epoch."""

import weakref
from collections.abc import Iterator
from typing import Any

from torch.utils.data import RandomSampler, SequentialSampler


class OwnSampler:
    _loader: "weakref.ref[Any] | None" = None
    data_source: Any

    def belong_to(self, loader: Any) -> None:
        self._loader = None if loader is None else weakref.ref(loader)

    def owner(self) -> Any:
        return None if self._loader is None else self._loader()

    def set_epoch(self, epoch: int) -> None:
        if (loader := self.owner()) is not None:
            loader._driver.set_epoch(epoch)

    def __iter__(self) -> Iterator[int]:
        if (loader := self.owner()) is None:
            return super().__iter__()  # type: ignore[misc,no-any-return]
        loader._driver.seed.settle()
        return loader._driver.indices()  # type: ignore[no-any-return]

    def __len__(self) -> int:
        loader = self.owner()
        if loader is None or not loader._settings.shards:
            return len(self.data_source)
        return sum(1 for _ in loader._driver.indices())

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_loader": None}


class OwnRandomSampler(OwnSampler, RandomSampler):
    pass


class OwnSequentialSampler(OwnSampler, SequentialSampler):
    pass
