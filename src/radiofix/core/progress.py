"""How long work tells its caller how far it is. Notes go to the `radiofix` logger instead."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with what is being done and the share of the whole job that is finished, 0 to 1."""


def silent(stage: str, done: float) -> None:
    """Report nothing."""


def part(progress: Progress, first: float, last: float) -> Progress:
    """Return the progress of a sub-task that spans `first` to `last` of the whole."""
    return lambda stage, done: progress(stage, first + (last - first) * done)
