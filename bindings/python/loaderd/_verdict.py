"""What `loaderd.verify` returns."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    """One way of loading the dataset, against the first."""

    name: str
    result: str  # "same", "different", "failed" or "skipped"
    digest: str | None = None
    detail: str | None = None
    restarts: int = 0

    def __str__(self) -> str:
        outcome = f"{self.result}: {self.detail}" if self.detail else self.result
        return f"{self.name:<30} {self.digest or '':<16}  {outcome}"


@dataclass(frozen=True)
class Difference:
    """A value that two runs do not agree on."""

    epoch: int
    index: int  # for an IterableDataset, the place in the stream
    field: str  # such as "['image']" or "[0].boxes"; empty if the sample has no parts
    expected: str
    found: str
    in_batch: bool = False  # the samples agree, but not the batch that begins with this one

    def __str__(self) -> str:
        whole = "the batch that begins with sample" if self.in_batch else "sample"
        return f"epoch {self.epoch}, {whole} {self.index}{self.field and ', field '}{self.field}"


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
                f"The first difference is in {first}: it was {first.expected}, then {first.found}.",
                self.cause,
            ]
        return "\n".join(lines)


def write_title(dataset: object, extent: str, epochs: int) -> str:
    span = "1 epoch" if epochs == 1 else f"{epochs} epochs"
    return f"{type(dataset).__name__}: {extent} samples an epoch, for {span}"
