"""What `loaderd.verify` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """One way of loading the dataset, against the first."""

    name: str
    result: str  # "same", "different", "failed" or "skipped"
    digest: str | None = None
    detail: str | None = None

    def __str__(self) -> str:
        outcome = f"{self.result}: {self.detail}" if self.detail else self.result
        return f"{self.name:<30} {self.digest or '':<16}  {outcome}"


@dataclass(frozen=True)
class Difference:
    """A value that two runs do not agree on."""

    epoch: int
    position: int
    index: int  # for an IterableDataset, the position again
    field: str  # such as "sample['image']", or "batch[0]" for what collate_fn made
    expected: str
    found: str

    def __str__(self) -> str:
        return f"first in epoch {self.epoch} at index {self.index}, in {self.field}"


@dataclass(frozen=True, repr=False)
class Verdict:
    """True when all runs agree. It prints as a table."""

    title: str
    runs: tuple[Run, ...]
    first: Difference | None = None
    cause: str = ""

    def __bool__(self) -> bool:
        return all(run.result in ("same", "skipped") for run in self.runs)

    def __repr__(self) -> str:
        lines = [self.title, *map(str, self.runs)]
        lines.append("All runs agree." if self else "The runs do not agree.")
        if first := self.first:
            lines += [
                f"The first difference is in epoch {first.epoch} at index {first.index}: "
                f"{first.field} was {first.expected}, and then {first.found}.",
                self.cause,
            ]
        return "\n".join(lines)
