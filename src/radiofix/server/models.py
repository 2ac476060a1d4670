"""The live model and the one before it. Each file is named after its content, and never changes."""

import asyncio
import hashlib
import logging
import shutil
import time
from collections.abc import Awaitable, Callable
from pathlib import Path

from radiofix.core.atomic import replacing
from radiofix.core.errors import RadiofixError
from radiofix.model.file import load
from radiofix.model.model import Model
from radiofix.server.errors import ConflictError
from radiofix.server.records import ModelError, ModelRecord
from radiofix.server.store import Store

_log = logging.getLogger(__name__)


class Models:
    def __init__(self, folder: Path, store: Store, go_live: Callable[[Model], Awaitable[None]]) -> None:
        self._folder, self._store, self._go_live = folder, store, go_live
        self._lock = asyncio.Lock()
        self.live: Model | None = None
        self.error: str | None = None

    @property
    def current(self) -> ModelRecord | None:
        return self._store.models.get("current")

    @property
    def previous(self) -> ModelRecord | None:
        return self._store.models.get("previous")

    def path(self, id: str) -> Path:
        return self._folder / f"{id}.rfx"

    def need(self) -> Model:
        if self.live is None:
            raise ConflictError("The site has no model yet. Survey it and train, or upload a model.")
        return self.live

    async def resume(self) -> None:
        """A damaged model must not keep the server down: the way to a new one is through the server."""
        try:
            if self.current:
                await self._use(await asyncio.to_thread(_load, self.path(self.current.id)))
        except (RadiofixError, OSError) as error:
            self.error = (
                f"The model cannot be loaded, so there are no positions until there is another. {error}"
            )
            _log.warning("%s", self.error)

    async def install(
        self, file: Path, *, survey: str, base: str | None = None, is_base: bool = False
    ) -> None:
        """Copy a model in and go live with it. `survey` is the stamp of the captures that it reflects."""
        async with self._lock:
            model = await asyncio.to_thread(_load, file)
            id = await asyncio.to_thread(self._copy, file)
            if self.current is None or self.current.id != id:
                await self._push(_describe(model, id, id if is_base else base, survey))
            elif self.current.survey != survey and not is_base:
                async with self._store.editing() as edit:
                    edit.put(
                        self._store.models, "current", self.current.model_copy(update={"survey": survey})
                    )
            await self._use(model)
            wanted = {name for record in self._store.models.values() for name in (record.id, record.base)}
            for path in self._folder.iterdir():
                if path.stem not in wanted and (path.suffix == ".tmp" or _is_ours(path)):
                    path.unlink()

    async def go_back(self) -> None:
        async with self._lock:
            if self.previous is None:
                raise ConflictError("There is no earlier model to go back to.")
            model = await asyncio.to_thread(_load, self.path(self.previous.id))
            await self._push(self.previous)
            await self._use(model)

    async def _push(self, record: ModelRecord) -> None:
        async with self._store.editing() as edit:
            if self.current:
                edit.put(self._store.models, "previous", self.current)
            edit.put(self._store.models, "current", record)

    async def _use(self, model: Model) -> None:
        self.live, self.error = model, None
        await self._go_live(model)

    def _copy(self, file: Path) -> str:
        with file.open("rb") as source:
            id = hashlib.file_digest(source, "sha256").hexdigest()[:12]
            source.seek(0)
            with replacing(self.path(id)) as copy:
                shutil.copyfileobj(source, copy)
        self.path(id).chmod(0o600)
        return id


def _load(path: Path) -> Model:
    """Make one fix too, so that whatever a model prepares on first use does not hold up a live step."""
    model = load(path)
    model.fixes(model.survey.evidence.take(slice(1)))
    return model


def _is_ours(path: Path) -> bool:
    """A model that the user put in the folder under a name of their own is left alone."""
    return path.match("[0-9a-f]" * 12 + ".rfx")


def _describe(model: Model, id: str, base: str | None, survey: str) -> ModelRecord:
    places, scores = model.survey.places, model.validation.scores
    return ModelRecord(
        id=id,
        time=time.time(),
        method=model.recipe.method,
        anchors=len(model.anchors),
        places=len(places.distinct()),
        samples=len(places),
        has_xy=places.has_xy,
        error=ModelError(
            mean=scores.mean_m,
            median=scores.median_m,
            p90=scores.p90_m,
            floor_accuracy=scores.floor_hit_rate,
            zone_accuracy=scores.zone_hit_rate,
        ),
        base=base,
        survey=survey,
    )
