"""Makes batches of a dataset with `__getitem__`, each sample under its own key."""

import contextlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from loaderd._dataset import Dataset
from loaderd._native import Key, Task
from loaderd._torch_tensors import to_sample
from loaderd.torch._making import tables, transport
from loaderd.torch._making.collate import collate_by_default, has_user_collation
from loaderd.torch._making.failure import Cancelled
from loaderd.torch._making.io_errors import is_bad_sample, retrying
from loaderd.torch._making.rows import Rows
from loaderd.torch._making.whole_batches import (
    Reads,
    batch_readers,
    is_same_by_rows,
    read_batch,
    way_to_read,
)
from loaderd.torch._making.worker_state import WorkerState
from loaderd.torch._objects import own_state
from loaderd.torch._objects.quick_hash import quick_hash
from loaderd.torch._objects.stable_hash import stable_hash
from loaderd.torch._randomness.generators import (
    Generators,
    PrivateState,
    global_generators,
    seed_as_torch_does,
)
from loaderd.torch._randomness.sample_generators import SampleGenerators
from loaderd.torch._settings import Setup
from loaderd.torch._torch_internals import WorkerInfo, set_worker_info

NO_SAMPLE = -1


class Request(NamedTuple):
    """A task's payload, unless the keys' indices say all."""

    indices: Any  # what the sampler gave
    spares: Sequence[int] = ()  # if any, the only samples that may replace a bad one


@dataclass
class _Made:
    sample: Any
    index: int
    replaced_because: str = ""


def splits_first_batch(setup: Setup) -> bool:
    """Only the default collation is known to need no more of a sample than pickling keeps."""
    dataset = setup.dataset
    is_plain = not (setup.is_stream or batch_readers(dataset) or own_state.is_stateful(dataset))
    is_by_samples = setup.collates_by_default and not tables.is_table(setup)
    return is_plain and is_by_samples and not setup.settings.replaces


@dataclass
class IndexedMaker:
    setup: Setup
    order: Dataset  # chooses replacements
    init_fn: Callable[[int], None] | None
    seed: int
    epoch: int
    worker_states: Sequence[bytes | None] = ()

    def start(self, worker: int) -> None:
        setup, key = self.setup, Key(self.seed, self.epoch, worker, 0, 0)
        seed = seed_as_torch_does(Generators(global_generators()), key)
        if setup.has_workers:
            set_worker_info(WorkerInfo(worker, setup.num_workers, seed, setup.dataset))
            if self.init_fn is not None:
                self.init_fn(worker)
        self._prepare(in_worker=True, with_globals=True)
        self._is_table = tables.is_table(setup)
        self._state = None
        if own_state.is_stateful(setup.dataset):
            saved = self.worker_states[worker] if self.worker_states else None
            self._state = WorkerState(setup.dataset, worker, saved)

    def start_in_trainer(self) -> None:
        self._state = None
        self._with_globals: bool | None = None
        self._is_table = tables.is_table(self.setup)

    def take_from_table(self, task: Task, in_worker: bool) -> Any:
        if not self._is_table:
            return None
        return tables.take_batch(self.setup.dataset, task, task.allocate if in_worker else None)

    @contextlib.contextmanager
    def in_trainer(self, owns_generators: bool) -> Iterator[None]:
        if self._with_globals != owns_generators:
            self._prepare(in_worker=False, with_globals=owns_generators)
        with PrivateState(self._generators.all):
            yield

    def _prepare(self, in_worker: bool, with_globals: bool) -> None:
        setup = self.setup
        self._in_worker, self._with_globals = in_worker, with_globals
        self._parts = list(getattr(setup.dataset, "python_parts", ())) or [setup.dataset]
        collation = (setup.collate_fn, setup.settings.batch_transform)
        roots = {"dataset": setup.dataset, "collate": collation}
        self._generators = SampleGenerators(roots, with_globals)
        self._reads: Reads | None = None

    def make_samples(self, task: Task) -> None:
        """Leaves the task's samples in the slot. `make` does any that are missing, or raises."""
        keys, (indices, _) = _request(task)
        rows = self._open_rows(task)
        for number in range(task.first, task.first + task.count):
            if not task.enter(number):
                return
            with contextlib.suppress(Exception):
                box = [self._settled(self._get, keys[number], indices[number])]
                moved = rows.move(number, box, is_copied=True) if rows else []
                task.deliver(number, transport.pack((box[0], moved)))

    def _open_rows(self, task: Task) -> Rows | None:
        """The user's code could keep a tensor, so it is never shown the slot's memory."""
        setup = self.setup
        is_unseen = setup.collates_by_default and setup.settings.batch_transform is None
        return Rows(task) if self._in_worker and is_unseen and not has_user_collation() else None

    def make(self, task: Task) -> Any:
        if self._in_worker and (batch := self.take_from_table(task, in_worker=True)) is not None:
            return batch
        if self._reads is None and self.setup.is_batched:
            self._reads = way_to_read(self.setup.dataset, self._generators)
        if self._state is None:
            return self._settled(self._make, task)
        return self._state.note(lambda: self._settled(self._make, task))

    def _settled(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Does the work again if it made a generator, which was not seeded the first time."""
        result = work(*arguments)
        return work(*arguments) if self._generators.find_new() else result

    def _make(self, task: Task) -> Any:
        keys, (indices, spares) = _request(task)
        settings = self.setup.settings
        self._rows = self._open_rows(task)
        self._has_samples = task.follows_runs and not self._refills_samples(keys, indices)
        samples, is_whole = retrying(self._get_batch, task.batch_key(), indices)
        if is_whole:
            made = self._describe_batch(samples, keys) if settings.digest else []
        elif settings.digest or settings.replaces:
            made = [
                self._get_or_replace(task, number, key, indices[number], spares)
                for number, key in enumerate(keys)
            ]
            samples = [each.sample for each in made]
        else:
            made = []
            samples = [self._take(task, n, key, indices[n]) for n, key in enumerate(keys)]
        task.enter(NO_SAMPLE)
        # Before collation, which may change the samples.
        digests = [stable_hash((m.index, m.sample)) if settings.digest else 0 for m in made]
        batch, self._rows = self._collate(task, samples, is_whole), None
        for number, each in enumerate(made):
            task.record(number, each.index, digests[number], each.replaced_because)
        return batch

    def _refills_samples(self, keys: list[Key], indices: Any) -> bool:
        """Copies from other workers would hide that one sample overwrites the one before."""
        try:
            first = self._get(keys[0], indices[0])
            before = quick_hash(first)
            self._get(keys[-1], indices[-1])
        except Exception:  # it comes up again in its turn
            return True
        return quick_hash(first) != before

    def _get_batch(self, key: Key, indices: Any) -> tuple[Any, bool]:
        """The samples, and whether they stand: if not, they are to be read one at a time."""
        if self._reads in (None, Reads.SAMPLES):
            return None, False
        dataset, generators = self.setup.dataset, self._generators
        if self._reads is Reads.BATCHES:
            generators.seed(key)
            return dataset.__getitems__(indices), True
        samples, has_drawn = read_batch(dataset, generators, key, indices)
        is_by_rows = has_drawn and is_same_by_rows(dataset, generators, key, indices, samples)
        return samples, not is_by_rows

    def _get(self, key: Key, index: Any) -> Any:
        part = self._parts[key.source if len(self._parts) > 1 else 0]
        if isinstance(part, Dataset):
            return to_sample(part._handle.sample(key))
        return retrying(self._get_once, part, key, index)

    def _get_once(self, part: Any, key: Key, index: Any) -> Any:
        self._generators.seed(key)
        return part[index]

    def _take(self, task: Task, number: int, key: Key, index: Any) -> Any:
        if not task.enter(number):
            raise Cancelled
        if self._has_samples and (buffers := task.fetch(number)):
            # The user's code could keep or change what it is shown, and the task may be redone.
            if self.setup.settings.batch_transform is not None or has_user_collation():
                buffers = [memoryview(bytearray(buffer)) for buffer in buffers]
            sample, moved = transport.unpack(buffers)
        elif self._rows is None:
            return self._get(key, index)
        else:
            box = [self._get(key, index)]
            moved, sample = self._rows.move(number, box), box[0]
        return self._rows.restore(number, sample, moved) if self._rows else sample

    def _get_or_replace(
        self, task: Task, number: int, key: Key, index: Any, spares: Sequence[int]
    ) -> _Made:
        try:
            return _Made(self._take(task, number, key, index), key.index)
        except Exception as error:
            if not (self.setup.settings.replaces and is_bad_sample(error)):
                raise
            if not _is_position(index, key):
                raise
            first = error
        cause = _printable(f"sample {key.index}: {type(first).__name__}: {first}")
        attempt = 1
        while other := self.order._handle.replacement(key, attempt, spares):
            task.enter(number)
            try:
                return _Made(self._get(other, other.index), other.index, cause)
            except Exception as error:
                if not is_bad_sample(error):
                    raise
            attempt += 1
        raise first

    @staticmethod
    def _describe_batch(samples: Any, keys: Sequence[Key]) -> list[_Made]:
        if isinstance(samples, list) and len(samples) == len(keys):
            return [_Made(sample, key.index) for sample, key in zip(samples, keys, strict=True)]
        return [_Made(samples, key.index) for key in keys[:1]]

    def _collate(self, task: Task, samples: Any, is_whole: bool) -> Any:
        setup, transform = self.setup, self.setup.settings.batch_transform
        if setup.collates_by_default and transform is None:
            return collate_by_default(
                samples, task.allocate if self._in_worker else None, self._rows
            )
        if not is_whole:
            self._generators.seed(task.batch_key())
        if setup.collates_by_default and getattr(setup.native_form, "_has_boxes", False):
            batch = [list(column) for column in zip(*samples, strict=True)]
        elif setup.collates_by_default:
            batch = collate_by_default(samples, None)
        else:
            batch = setup.collate_fn(samples if setup.is_batched else samples[0])
        return batch if transform is None else transform(batch)


def _request(task: Task) -> tuple[list[Key], Request]:
    keys, payload = task.keys(), task.payload()
    return keys, pickle.loads(payload) if payload else Request([key.index for key in keys])


def _is_position(index: Any, key: Key) -> bool:
    return hasattr(index, "__index__") and index == key.index


def _printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
