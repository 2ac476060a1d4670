"""What a room's anchors hear of a tag. docs/simulator.md gives the equation."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from radiofix.core.arrays import Floats, Ints, blocks
from radiofix.core.places import Places
from radiofix.simulation.geometry import segments
from radiofix.simulation.room import Room

_LIGHT_M_PER_US = 299.792458
_WAVES = 64  # per random field; their sum is then close to normal
_CHANNELS = 50  # a UHF reader under FCC rules hops over 50 channels, 0.5 MHz apart
_CHANNEL_MHZ = 0.5
_DWELL_S = 0.2


class _Field:
    """A fixed random function of place per floor and anchor, of variance 1: a sum of plane waves."""

    def __init__(self, wavenumbers: Floats, floors: int, rng: np.random.Generator) -> None:
        """wavenumbers: (n_anchors, n_waves) in rad/m. Their distribution sets the field's correlation."""
        heading = rng.uniform(0, 2 * np.pi, wavenumbers.shape)
        self._waves = (wavenumbers * [np.cos(heading), np.sin(heading)]).reshape(2, -1)
        self._offsets = rng.uniform(0, 2 * np.pi, (floors, wavenumbers.size))

    def at(self, places: Places) -> Floats:
        angle = (places.xy_m @ self._waves + self._offsets[places.floor]).astype(np.float32)
        return np.asarray(np.cos(angle).reshape(len(places), -1, _WAVES).sum(axis=2) * np.sqrt(2 / _WAVES))


class Radio:
    """The radio of one room. The seed fixes the room's fields; each call of `reads` draws fresh noise."""

    def __init__(self, room: Room, seed: int = 0) -> None:
        self.room = room
        self.anchors = tuple(anchor.name for anchor in room.anchors)
        settings, n = room.radio, len(room.anchors)
        rng, self._noise = np.random.default_rng(seed).spawn(2)
        self._walls = [segments(room, floor) for floor in range(room.floors)]
        self._xy_m = np.array([(anchor.x, anchor.y) for anchor in room.anchors])
        self._floor = np.array([anchor.floor for anchor in room.anchors])
        self._z_m = np.array([anchor.z for anchor in room.anchors]) + self._floor * room.floor_height_m
        self._gain_db = rng.normal(0, settings.gain_db, n)
        self._passes = 2 if settings.passive else 1
        # Correlation exp(-d / L) in the plane has the spectrum P(|k| < q) = 1 - 1 / sqrt(1 + (q L)²).
        # One wave is drawn from each equal slice of it.
        left = 1 - (np.arange(_WAVES) + rng.random((n, _WAVES))) / _WAVES
        self._shadowing = _Field(np.sqrt(left**-2 - 1) / settings.shadowing_m, room.floors, rng)
        # Echoes from all sides are waves of the carrier's own length.
        carrier = np.full((n, _WAVES), 2 * np.pi * settings.frequency_mhz / _LIGHT_M_PER_US)
        self._multipath = _Field(carrier, room.floors, rng)
        self._echo = _Field(carrier, room.floors, rng)
        self._cable_m = rng.uniform(5, 10, n)  # a guess at the electrical length of antenna cables
        self._hops = rng.permutation(_CHANNELS)

    def level_dbm(self, places: Places) -> Floats:
        """(n_places, n_anchors): the level that reads scatter around."""
        return self._steady(places)[0]

    def reads(
        self,
        places: Places,
        *,
        rounds: int = 1,
        time_s: ArrayLike = 0.0,
        labels: Mapping[str, ArrayLike] | None = None,
    ) -> pl.DataFrame:
        """Let each anchor read a tag at each place `rounds` times, starting at `time_s` (one, or one each).

        Returns a row per heard read: `anchor`, `rssi`, `time`, then `frequency` and `phase` if the room
        asks for them, and a column for each of `labels`, which hold one value per place.
        """
        settings, rng, n = self.room.radio, self._noise, len(self.anchors)
        level_dbm, path_m = self._steady(places)
        rssi_dbm = level_dbm[:, None] + rng.normal(0, settings.fading_db, (len(places), rounds, n))
        outliers = rng.random(rssi_dbm.shape) < settings.outlier_share
        sign = np.where(rng.random(outliers.sum()) < settings.dip_share, -1, 1)
        rssi_dbm[outliers] += sign * settings.outlier_db * rng.uniform(0.5, 1.5, len(sign))
        rssi_dbm = np.minimum(np.round(rssi_dbm / settings.step_db) * settings.step_db, -1.0).round(2)
        heard = rssi_dbm >= settings.sensitivity_dbm
        place, turn, anchor = np.nonzero(heard)
        # The anchors take turns within a round.
        read_s = np.broadcast_to(time_s, len(places))[place] + (turn + anchor / n) / settings.rate_hz
        columns = {"anchor": pl.Series(self.anchors).gather(anchor), "rssi": rssi_dbm[heard], "time": read_s}
        if settings.phase:
            columns |= self._phases(path_m[place, anchor], read_s)
        named = {name: pl.Series(np.asarray(values)).gather(place) for name, values in (labels or {}).items()}
        return pl.DataFrame(named | columns)

    def _steady(self, places: Places) -> tuple[Floats, Floats]:
        """Return the level and the apparent path length from each place to each anchor."""
        settings, room = self.room.radio, self.room
        level_dbm, path_m = np.zeros((2, len(places), len(self.anchors)))
        most_walls = max(len(walls.loss_db) for walls in self._walls)
        for rows in blocks(len(places), max(len(self.anchors) * _WAVES, 4 * most_walls)):
            part = places.take(rows)
            flat_m = np.linalg.norm(part.xy_m[:, None] - self._xy_m, axis=2)
            height_m = part.floor[:, None] * room.floor_height_m + room.tag_height_m
            distance_m = np.hypot(flat_m, height_m - self._z_m)
            loss_db = (
                10 * settings.exponent * np.log10(np.maximum(distance_m, 1.0))
                + self._wall_loss_db(part)
                + settings.floor_loss_db * np.abs(part.floor[:, None] - self._floor)
            )
            level_dbm[rows] = (
                settings.power_dbm
                + self._gain_db
                - self._passes * loss_db
                + settings.shadowing_db * self._shadowing.at(part)
                + settings.multipath_db * self._multipath.at(part)
            )
            if settings.phase:
                path_m[rows] = distance_m + self._cable_m + settings.echo_m * self._echo.at(part)
        return level_dbm, path_m

    def _wall_loss_db(self, places: Places) -> Floats:
        """Sum the walls of the tag's floor that the straight line to each anchor crosses."""
        loss_db = np.zeros((len(places), len(self.anchors)))
        for floor in np.unique(places.floor):
            walls, here = self._walls[floor], places.floor == floor
            for anchor, xy_m in enumerate(self._xy_m):
                loss_db[here, anchor] = walls.crossed(xy_m, places.xy_m[here]) @ walls.loss_db
        return loss_db

    def _phases(self, path_m: Floats, time_s: Floats) -> dict[str, Floats]:
        settings, rng = self.room.radio, self._noise
        channel: Ints = self._hops[(time_s // _DWELL_S).astype(np.int64) % _CHANNELS]
        frequency_mhz = settings.frequency_mhz + (channel - (_CHANNELS - 1) / 2) * _CHANNEL_MHZ
        # phase = 360° · 2 d / λ for the round trip. An Impinj reader adds 180° to a read at random.
        phase_deg = 720 * path_m * frequency_mhz / _LIGHT_M_PER_US + 180 * rng.integers(2, size=len(path_m))
        phase_deg += rng.normal(0, settings.phase_noise_deg, len(path_m))
        return {"frequency": frequency_mhz, "phase": (phase_deg % 360).round(1)}
