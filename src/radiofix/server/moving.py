"""Moving all that is on a floor, after its plan was found to have another scale or origin."""

from pydantic import Field

from radiofix.core.errors import InputError
from radiofix.engine.zones import check_zone
from radiofix.server import limits
from radiofix.server.records import Point, Record
from radiofix.server.site import engine_zone
from radiofix.server.store import Store


class Move(Record):
    scale: float = Field(1.0, ge=1e-4, le=1e4)
    shift: Point = (0.0, 0.0)

    def point(self, x: float, y: float) -> tuple[float, float]:
        moved = round(self.scale * x + self.shift[0], 9), round(self.scale * y + self.shift[1], 9)
        if max(map(abs, moved)) > limits.COORDINATE_M:
            raise InputError(f"That would move a point more than {limits.COORDINATE_M:g} m from the origin.")
        return moved

    def fields(self, x: float, y: float) -> dict[str, float]:
        return dict(zip("xy", self.point(x, y), strict=True))


async def move_floor(store: Store, level: tuple[str, int], move: Move) -> dict[str, int]:
    """Return how many captures, anchors and zones moved."""
    moved = dict.fromkeys(("captures", "anchors", "zones"), 0)
    async with store.editing() as edit:
        for key, capture in store.captures.items():
            if capture.level == level and capture.x is not None and capture.y is not None:
                edit.put(store.captures, key, capture.model_copy(update=move.fields(capture.x, capture.y)))
                moved["captures"] += capture.deleted is None
        for name, anchor in store.anchors.items():
            if anchor.level == level:
                edit.put(store.anchors, name, anchor.model_copy(update=move.fields(anchor.x, anchor.y)))
                moved["anchors"] += 1
        for name, zone in store.zones.items():
            if zone.level == level:
                shape = zone.model_copy(update={"polygon": [move.point(*corner) for corner in zone.polygon]})
                check_zone(engine_zone(name, shape))
                edit.put(store.zones, name, shape)
                moved["zones"] += 1
    return moved
