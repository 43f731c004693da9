"""Notices when a sampler or an iterable that is run again does not give what it gave before."""

import warnings


class ReplayCheck:
    """Remembers a hash of the first thing that each worker's stream, or the sampler, gave."""

    def __init__(self, rank: int, saved: str = "") -> None:
        self._rank = rank
        saved_rank, _, first = saved.partition(":")
        # Another rank's state is as good as ours, but its samples are others.
        self.firsts = {0: int(first, 16)} if saved_rank == str(rank) else {}

    def note(self, first: int, worker: int = 0) -> None:
        expected, self.firsts[worker] = self.firsts.get(worker, first), first
        if expected != first:
            warnings.warn(
                "the sampler or IterableDataset was run again to find its place, and began "
                "differently, so this epoch may repeat some samples and miss others; make its "
                "order depend only on the global generators or on set_epoch",
                RuntimeWarning,
                stacklevel=2,
            )

    def state(self) -> dict[str, str]:
        return {"first": f"{self._rank}:{self.firsts[0]:x}"} if 0 in self.firsts else {}
