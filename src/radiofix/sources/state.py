"""How a source is doing."""

import time
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from radiofix.reads.batch import ReadBatch


class Decoded(NamedTuple):
    """The reads in some messages, how many messages or records were skipped, and why the last one was."""

    batch: ReadBatch
    malformed: int
    error: str | None


@dataclass
class SourceState:
    """A source's condition and counts. `radio_settings` holds those that shape the radio map, once known."""

    name: str
    state: Literal["connecting", "connected", "retrying", "listening", "finished"] = "connecting"
    reads: int = 0
    malformed: int = 0
    last_read_s: float | None = None
    last_error: str | None = None
    last_error_s: float | None = None
    radio_settings: dict[str, str] = field(default_factory=dict)

    def count(self, decoded: Decoded) -> None:
        """Add what was just decoded."""
        self.reads += len(decoded.batch)
        self.malformed += decoded.malformed
        if len(decoded.batch):
            self.last_read_s = time.time()
        if decoded.error:
            self.note(decoded.error)

    def note(self, error: str) -> None:
        """Keep an error as one short, printable line: part of it may come from a device."""
        self.last_error = "".join(letter if letter.isprintable() else " " for letter in error[:400])
        self.last_error_s = time.time()
