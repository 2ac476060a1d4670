"""Keeping a source running."""

from collections.abc import Callable

from radiofix.reads.batch import ReadBatch
from radiofix.sources.config import SourceConfig
from radiofix.sources.state import SourceState

__all__ = ["SourceState", "run_source"]


async def run_source(config: SourceConfig, deliver: Callable[[ReadBatch], None], state: SourceState) -> None:
    """Pass a source's reads to `deliver` until cancelled."""
    raise NotImplementedError
