"""What a loader's state says of an indexed Python dataset."""

import pickle
from typing import Any

from loaderd._dataset import Dataset
from loaderd._errors import StateError
from loaderd.torch._making.worker_state import Noted
from loaderd.torch._objects import contents, own_state
from loaderd.torch._orders.order import LostPlace, State, saving_rank
from loaderd.torch._randomness.generators import Generators, PrivateState, global_generators
from loaderd.torch._ranks import process_rank
from loaderd.torch._settings import Setup

WorkerStates = tuple[bytes | None, ...]


class DatasetState:
    def __init__(self) -> None:
        # Of the workers' copies of a dataset that has a `state_dict`, after their last batches.
        self.of_workers: WorkerStates = ()
        self._contents: dict[str, str] | None = None

    def begin_pass(self, setup: Setup, resumes: bool) -> None:
        self._contents = None
        keeps = resumes or setup.persistent_workers
        if not keeps or len(self.of_workers) != setup.num_workers:
            self.of_workers = (None,) * setup.num_workers

    def accept(self, result: Any, before: WorkerStates) -> Any:
        if not isinstance(result, Noted):
            return result
        if result.before != before[result.worker]:  # that worker has been replaced
            raise LostPlace(None)
        self.of_workers = (*before[: result.worker], result.after, *before[result.worker + 1 :])
        return result.batch

    def describe_contents(self, setup: Setup) -> dict[str, str]:
        if self._contents is None:
            fingerprint = _fingerprint(setup)
            self._contents = {"contents": fingerprint} if fingerprint else {}
        return self._contents

    def describe(self, setup: Setup, of_workers: WorkerStates) -> dict[str, Any]:
        if setup.is_stream or not own_state.is_stateful(setup.dataset):
            return {}
        state = {"trainer": own_state.save(setup.dataset)}
        if any(of_workers):
            state["workers"] = [each and pickle.loads(each) for each in of_workers]
        return {"dataset_state": state}

    @staticmethod
    def check_contents(state: State, setup: Setup) -> None:
        # Each rank may have been given a part of its own.
        is_ours = process_rank()[1] == 1 or saving_rank(state) in (None, process_rank()[0])
        if "dataset_state" in state and own_state.is_stateful(setup.dataset):
            return  # its own state may be what puts them back
        if is_ours and "contents" in state and state["contents"] != _fingerprint(setup):
            raise StateError(
                "the dataset has other samples, labels or Subset indices than when this state was "
                "saved; seed its split, or pass strict=False to go on regardless"
            )

    @staticmethod
    def check_workers(state: State, setup: Setup) -> None:
        workers = state.get("dataset_state", {}).get("workers")
        if workers is not None and len(workers) != setup.num_workers:
            raise StateError(
                f"each of {len(workers)} workers had a state of its own in the dataset; resume "
                f"with num_workers={len(workers)}, or pass strict=False to start them afresh"
            )

    def restore(self, state: State, setup: Setup, in_trainer: bool) -> None:
        saved = state.get("dataset_state", {})
        if in_trainer and saved:
            with PrivateState(Generators(global_generators())):
                own_state.load(setup.dataset, saved["trainer"])
        workers = saved.get("workers", ())
        self.of_workers = tuple(None if each is None else pickle.dumps(each) for each in workers)


def _fingerprint(setup: Setup) -> str | None:
    is_native = isinstance(setup.dataset, Dataset) and not setup.dataset.python_parts
    return None if is_native or setup.is_stream else contents.fingerprint(setup.dataset)
