"""What each anchor hears of each tag now: a level that averages for as long as the tag lies still."""

from bisect import bisect_left

import numpy as np

from radiofix.core.arrays import Bools, Floats, Ints
from radiofix.core.evidence import Evidence
from radiofix.tracking import stillness
from radiofix.tracking.belief import PACE
from radiofix.tracking.slots import Table, make_room, pair, unpair

_LINK = np.dtype(
    [
        ("key", "i8"),  # the slot and the anchor
        ("level_dbm", "f4"),
        ("reads", "f4"),  # behind the level; old ones count for less
        ("variance_db2", "f4"),
        ("path_m", "f4"),  # from phase; NaN without
        ("age_s", "f4"),  # from this link's last read to the tag's
        ("missed", "f4"),  # the tag's steps with reads in that time
        ("gap_s", "f4"),  # usual between two steps with reads
        ("reads_per_s", "f4"),
        ("current", "?"),  # false once the anchor has missed the tag for longer than the read rate explains
        *stillness.FIELDS,
    ],
    align=True,
)
_TAG = np.dtype(
    [
        ("live", "?"),
        ("moving", "f8"),
        ("still_s", "f4"),
        ("quiet_s", "f8"),  # since its last step with reads
        ("pause_s", "f4"),  # the longest such silence of late
        ("turns", "f4"),  # how many of those steps pass, as a rule, between two reads on one link
        ("gaps", "f4"),  # how many gaps are behind that
    ],
    align=True,
)

_MOVING_MEMORY_S = 0.5
_STILL_MEMORY_S = 60.0
_FIRST_TURNS = 3.0
# A busy reader's antennas take turns, so an unheard link stays current for some of them. A phone hears
# all anchors in one scan (up to 1.5 turns, as weak ones come and go), so there it does not.
_HOLD_TURNS, _SCAN_TURNS = 3.0, 1.5
_HOLD_S = 1.0
_STILL_HOLD = 5.0  # of the link's own usual gaps
_WILD_DB = 20.0  # in milliwatts, one wild read would outweigh minutes of others
_DROP_S = 120.0

_LOST_AFTER_S = 10.0  # or after _LOST_AFTER_PAUSES of the tag's own pauses, if that is longer
_LOST_AFTER_PAUSES = 4
_FIRST_PAUSE_S = 5.0
_PAUSE_KEPT = 0.96  # at each step with reads


class Links:
    """One record per tag and anchor, sorted by tag."""

    def __init__(self, step_s: float, *, least_silence_s: float) -> None:
        self.table: Table = np.zeros(0, _LINK)
        self._tags: Table = np.zeros(0, _TAG)
        self._step_s, self._least_silence_s = step_s, max(_LOST_AFTER_S, least_silence_s)

    def reset(self, slots: Ints) -> None:
        """Clear these slots for tags that were never heard."""
        make_room(self._tags, int(slots.max()) + 1)
        self._drop(slots)
        self._tags[slots] = (False, stillness.FIRST_MOVING, 0, 0, _FIRST_PAUSE_S, _FIRST_TURNS, 0)

    def live(self, slots: Ints) -> Bools:
        """Mark the tags that have been heard, and not since been silent for too long."""
        live: Bools = self._tags["live"][slots]
        return live

    def of(self, slot: int) -> Table:
        """Return one tag's current links."""
        keys = self.table["key"]
        links = self.table[bisect_left(keys, slot << 32) : bisect_left(keys, slot + 1 << 32)]
        return links.compress(links["current"])

    def hear(
        self, slots: Ints, reads: Evidence, *, milliwatts: bool, may_lose: bool
    ) -> tuple[Evidence, Table]:
        """Take one step's filtered reads, a row for each of the ascending `slots`.

        Return each tag's evidence, and its PACE. A tag that the step loses has its last evidence.
        """
        tags, pace, heard = self._tags.take(slots), np.zeros(len(slots), PACE), reads.heard > 0
        pace["first"] = heard & ~tags["live"]
        lost = self._time_silences(tags, pace, heard) & may_lose
        elapsed_s = heard * pace["since_s"]

        keys = pair(slots[reads.sample], reads.anchor)
        self._include(keys)
        row_of = np.full(len(self._tags), -1)
        row_of[slots] = np.arange(len(slots))
        row = row_of[unpair(self.table["key"])[0]]
        ours = np.flatnonzero(row >= 0)
        links, row = self.table.take(ours), row[ours]
        at = np.searchsorted(links["key"], keys)

        links["age_s"] += elapsed_s[row]
        links["missed"] += heard[row]
        renewed = links.take(at)
        gap_s = renewed["age_s"].copy()
        _learn_rates(tags, renewed, reads, gap_s)
        log_odds = stillness.watch(renewed, reads.rssi_dbm, gap_s, tags["still_s"][reads.sample] > 3)
        tags["moving"] = moving = stillness.moving_after(tags["moving"], elapsed_s, reads.sample, log_odds)
        tags["still_s"] = pace["still_s"] = (1 - moving) * (tags["still_s"] + elapsed_s)
        kept = moving * np.exp(-elapsed_s / _MOVING_MEMORY_S)
        kept += (1 - moving) * np.exp(-elapsed_s / _STILL_MEMORY_S)
        links["reads"] *= kept[row]
        renewed["reads"] = links["reads"][at]
        _average(renewed, reads, milliwatts)
        links.put(at, renewed)

        still = moving[row] < 0.5
        links["path_m"][moving[row] > stillness.SURELY_MOVING] = np.nan
        current = links["age_s"] <= np.maximum(_HOLD_S, still * _STILL_HOLD * links["gap_s"])
        current |= links["missed"] <= _HOLD_TURNS * (tags["turns"][row] - _SCAN_TURNS)
        links["current"] = current
        self.table.put(ours, links)
        self._tags.put(slots, tags)
        if len(stale := ours[~current & (links["age_s"] > _DROP_S)]):
            self.table = np.delete(self.table, stale)

        evidence = _evidence(links.compress(current), row[current], len(slots), reads.anchors)
        evidence.path_m[~still[current]] = np.nan
        pace["moving"], pace["fresh"] = moving, reads.heard / np.maximum(evidence.heard, 1)
        if lost.any():
            self._drop(slots[lost])
        return evidence, pace

    def set_paths(self, keys: Ints, path_m: Floats) -> None:
        _, ours, theirs = np.intersect1d(self.table["key"], keys, assume_unique=True, return_indices=True)
        self.table["path_m"][ours] = path_m[theirs]

    def _time_silences(self, tags: Table, pace: Table, heard: Bools) -> Bools:
        """Mark the tags that have been silent for too long, which follows each tag's own pauses."""
        pause_s = np.maximum(tags["quiet_s"], tags["pause_s"] * _PAUSE_KEPT)
        tags["pause_s"] = np.where(heard, pause_s, tags["pause_s"])
        pace["since_s"] = np.where(tags["live"], tags["quiet_s"], 0) + self._step_s
        tags["quiet_s"] = np.where(heard, 0, tags["quiet_s"] + tags["live"] * self._step_s)
        limit_s = np.maximum(self._least_silence_s, _LOST_AFTER_PAUSES * tags["pause_s"])
        tags["live"] |= heard
        silent: Bools = tags["live"] & (tags["quiet_s"] >= limit_s)
        return silent

    def _drop(self, slots: Ints) -> None:
        if self.live(slots).any():
            self.table = self.table.compress(~np.isin(unpair(self.table["key"])[0], slots))
            tags = self._tags
            tags["live"][slots], tags["moving"][slots], tags["still_s"][slots] = (
                False,
                stillness.FIRST_MOVING,
                0,
            )

    def _include(self, keys: Ints) -> None:
        known = self.table["key"]
        at = np.searchsorted(known, keys)
        missing = known.take(at, mode="clip") != keys if len(known) else np.ones(len(keys), bool)
        if missing.any():
            new = np.zeros(missing.sum(), _LINK)
            new["key"], new["path_m"] = keys[missing], np.nan
            self.table = np.insert(self.table, at[missing], new)


def _learn_rates(tags: Table, links: Table, reads: Evidence, gap_s: Floats) -> None:
    """Follow each link's read rate, and each tag's turns."""
    gain = 1 / np.clip(links["steps"], 1, 10)
    reads_per_gap = links["reads_per_s"] * links["gap_s"]
    links["gap_s"] += gain * (gap_s - links["gap_s"])
    links["reads_per_s"] = (reads_per_gap + gain * (reads.count - reads_per_gap)) / links["gap_s"]

    timed = links["steps"] > 0
    gaps = np.bincount(reads.sample, timed, len(tags))
    turns = tags["turns"][reads.sample]
    excess = np.minimum(links["missed"], 3 * turns) - turns
    tags["gaps"] = np.minimum(tags["gaps"], 30) + gaps
    tags["turns"] += np.bincount(reads.sample, timed * excess, len(tags)) / (tags["gaps"] + 1)
    links["age_s"] = links["missed"] = 0


def _average(links: Table, reads: Evidence, milliwatts: bool) -> None:
    links["reads"] += reads.count
    share = reads.count / links["reads"]
    before_dbm = np.where(share < 1, links["level_dbm"], reads.rssi_dbm)
    rise_db = reads.rssi_dbm - before_dbm
    rise_db = np.where(share < 0.2, rise_db.clip(max=_WILD_DB), rise_db)
    variance_db2 = (1 - share) * (links["variance_db2"] + share * rise_db**2)
    links["variance_db2"] = variance_db2 + share * reads.spread_db**2
    change_db = 10 * np.log10(1 - share + share * 10 ** (rise_db / 10)) if milliwatts else share * rise_db
    links["level_dbm"] = before_dbm + change_db


def _evidence(links: Table, row: Ints, n_rows: int, anchors: tuple[str, ...]) -> Evidence:
    return Evidence(
        anchors=anchors,
        start=np.searchsorted(row, np.arange(n_rows + 1)),
        anchor=unpair(links["key"])[1].astype(np.int32),
        rssi_dbm=links["level_dbm"].copy(),
        count=np.maximum(np.rint(links["reads"]), 1).astype(np.int32),
        spread_db=np.sqrt(links["variance_db2"]),
        path_m=links["path_m"].copy(),
    )
