"""A loader's state as a whole: whose it is, and the part of it that the library reads."""

from collections.abc import Mapping
from typing import Any

from loaderd._errors import StateError
from loaderd.torch._orders.order import State
from loaderd.torch._ranks import collect_on_first_rank, process_rank

_LIBRARYS_KEYS = ("version", "seed", "epoch", "position", "dataset", "pipeline", "order")


def is_ours(state: Any) -> bool:
    return isinstance(state, Mapping) and all(key in state for key in _LIBRARYS_KEYS)


def librarys_part(state: State) -> dict[str, Any]:
    return {key: state[key] for key in _LIBRARYS_KEYS}


def of_all_ranks(state: dict[str, Any], occasion: str) -> dict[str, Any]:
    """For a framework that calls every rank, and keeps what rank 0 gives."""
    if "rank" not in state or (each := collect_on_first_rank(occasion, state)) is None:
        return state
    return {**state, "ranks": each}


def for_this_rank(state: Any) -> State:
    if not is_ours(state):
        missing = [
            key for key in _LIBRARYS_KEYS if not isinstance(state, Mapping) or key not in state
        ]
        raise StateError(
            f"this is not a state of loaderd's: it has no '{missing[0]}'. If another loader saved "
            "it, finish the epoch with that loader, or leave it unloaded and call set_epoch to "
            "begin its epoch again"
        )
    rank, world_size = process_rank()
    if len(state.get("ranks", ())) == world_size:
        return state["ranks"][rank]  # type: ignore[no-any-return]
    return {key: value for key, value in state.items() if key != "ranks"}


def with_other_shuffle(state: State, seed: int) -> dict[str, Any]:
    if state["position"] > 0:
        return dict(state)
    kept = {key: value for key, value in state.items() if key not in ("sampler", "seeding")}
    return {**kept, "seed": seed}
