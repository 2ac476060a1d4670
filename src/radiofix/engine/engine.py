"""Reads over time into tracks, zone events and anchor health."""

from collections.abc import Iterator, Sequence
from typing import Any

from radiofix.engine.records import AnchorHealth, EngineSettings, HeardTag, Hearing, Intake, Step, Zone
from radiofix.reads.batch import ReadBatch


class Engine:
    def __init__(self, model: Any, settings: EngineSettings) -> None:
        self.model, self.settings = model, settings

    @property
    def waiting(self) -> int:
        return 0

    def add(self, batch: ReadBatch, now_s: float) -> Intake:
        return Intake(len(batch), {})

    def advance(self, now_s: float) -> Iterator[Step]:
        yield from ()

    def set_model(self, model: Any) -> None:
        self.model = model

    def set_zones(self, zones: Sequence[Zone]) -> None: ...

    def set_tags(self, tags: frozenset[str]) -> None: ...

    def forget(self, tag: str) -> None: ...

    def heard(self, tag: str) -> Hearing | None:
        return None

    def tags(self) -> list[HeardTag]:
        return []

    def anchors(self) -> list[AnchorHealth]:
        return []
