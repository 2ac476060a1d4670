"""The library's notes, for the user who asked for the work."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def noting(take: Callable[[str], None]) -> Iterator[None]:
    """Pass on each note that this thread logs within the block."""
    thread = threading.get_ident()

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                take(record.getMessage())

    logger, handler = logging.getLogger("radiofix"), Notes()
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
