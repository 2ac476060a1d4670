"""Notes and progress, both on standard error."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from radiofix.core.progress import Progress

_QUIET_S = 5.0  # without a terminal, the least time between two lines of progress


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)  # looked up now: a progress bar replaces it


def show_notes() -> None:
    """Print the library's notes."""
    logger = logging.getLogger("radiofix")
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Yield a progress callback: a bar on a terminal, and otherwise a line now and then."""
    if not sys.stderr.isatty():
        shown = time.monotonic()

        def line(stage: str, done: float) -> None:
            nonlocal shown
            if time.monotonic() - shown > _QUIET_S:
                shown = time.monotonic()
                print(f"{done:4.0%} {stage}", file=sys.stderr)

        yield line
        return

    from rich import markup, progress
    from rich.console import Console

    with progress.Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("starting", total=1.0)
        yield lambda stage, done: bar.update(task, description=markup.escape(stage), completed=done)
