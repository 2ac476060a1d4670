"""Timing side by side, and the line that each benchmark prints."""

import os
import time
from collections.abc import Callable, Mapping
from pathlib import Path

_SETTLE_S = 0.25  # BLAS and OpenMP threads spin for a while after their work, and would slow the next runner


def shared_folder() -> Path:
    """Return the folder of measured data, or stop with a message."""
    folder = Path(os.environ.get("RADIOFIX_SHARED", Path(__file__).resolve().parents[2] / "shared"))
    if not (folder / "data").is_dir():
        raise SystemExit("skipped: set RADIOFIX_SHARED to the folder that holds the measured sites' data/")
    return folder


def race(runners: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Return each runner's best seconds. They take turns, so that a busy spell costs them alike."""
    best = dict.fromkeys(runners, float("inf"))
    for _ in range(rounds):
        for name, run in runners.items():
            time.sleep(_SETTLE_S)
            start = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def show(work: str, seconds: Mapping[str, float], target: float) -> None:
    """Print the time under "radiofix" beside every peer's, and its ratio to the fastest."""
    peers = {name: taken for name, taken in seconds.items() if name != "radiofix"}
    times = ", ".join(f"{name} {taken:.3g} s" for name, taken in seconds.items())
    print(
        f"{work}: {min(peers.values()) / seconds['radiofix']:.2f} × (target {target:g} ×); {times}",
        flush=True,
    )
