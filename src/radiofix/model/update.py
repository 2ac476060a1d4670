"""Adding a new survey to a model's own."""

import logging

import numpy as np
from scipy.spatial import KDTree

from radiofix.core.arrays import Bools
from radiofix.core.errors import InputError
from radiofix.core.evidence import Evidence
from radiofix.core.places import Places
from radiofix.core.survey import AnchorPositions, Survey
from radiofix.model.summary import counted
from radiofix.radiomap.area import spacing_m
from radiofix.reads.anchors import match_anchors

_log = logging.getLogger(__name__)
_SAME_PLACE = 0.25  # in spacings: nobody stands on exactly the same spot twice


def updated(old: Survey, new: Survey) -> Survey:
    """Join two surveys. Where both have a place, only the newer samples stay: by time if both have one."""
    new = new.take(new.evidence.heard > 0)
    if len(new) and old.places.has_xy != new.places.has_xy:
        wanted = "x and y" if old.places.has_xy else "zone names and no x and y"
        raise InputError(f"the model's survey has {wanted}, so an update needs the same.")
    if len(new) and old.places.has_buildings != new.places.has_buildings:
        raise InputError(
            "only one of the model and this survey names buildings. Give both or neither a building."
        )
    index = match_anchors(new.evidence.anchors, old.evidence.anchors)
    if (index < 0).all():
        raise InputError("the survey shares no anchor with the model. Fit it on its own, without --update.")
    repeated = np.ones(len(index), bool)
    repeated[np.unique(index, return_index=True)[1]] = False
    added = np.flatnonzero((index < 0) | repeated)
    anchors = old.evidence.anchors + tuple(new.evidence.anchors[k] for k in added)
    index[added] = len(old.evidence.anchors) + np.arange(len(added))
    parts = [
        old.evidence.onto(anchors, np.arange(len(old.evidence.anchors))),
        new.evidence.onto(anchors, index),
    ]
    both = Survey(
        Evidence.concat(parts),
        Places.concat([old.places, new.places.spelled_like(old.places)]),
        np.concatenate([old.names, new.names]),
        np.concatenate([old.time_s, new.time_s]),
    )
    outdated = _outdated(both, len(old), _SAME_PLACE * spacing_m(old.places) if old.places.has_xy else 0.5)
    replaced, stale = (int(part.sum()) for part in np.split(outdated, [len(old)]))
    _log.info("Added %s in place of %d older.", counted(len(new) - stale, "sample"), replaced)
    if stale:
        _log.warning("Left out %s: the model has later ones from there.", counted(stale, "sample"))
    return both.take(~outdated)


def with_positions(old: AnchorPositions | None, new: AnchorPositions) -> AnchorPositions:
    """Add the old positions of the anchors that `new` does not name."""
    if old is None:
        return new
    kept = np.setdiff1d(np.arange(len(old.names)), match_anchors(new.names, old.names))
    return AnchorPositions(
        new.names + tuple(old.names[k] for k in kept),
        np.concatenate([new.xy_m, old.xy_m[kept]]),
        np.concatenate([new.z_m, old.z_m[kept]]),
        np.concatenate([new.floor, old.floor[kept]]),
    )


def _outdated(both: Survey, n_old: int, reach_m: float) -> Bools:
    places = both.places
    apart = 4 * reach_m * (places.level if places.has_xy else places.place)
    old, new = np.split(np.column_stack([np.nan_to_num(places.xy_m), apart]), [n_old])
    # A visit to a place is kept or dropped whole, by the time of its last sample.
    visit = 2 * places.place + (np.arange(len(both)) >= n_old)
    last_s = np.full(visit.max() + 1, np.nan)
    np.fmax.at(last_s, visit, both.time_s)
    old_s, new_s = np.split(last_s[visit], [n_old])
    old_gap_m, newer = KDTree(new).query(old)
    new_gap_m, older = KDTree(old).query(new)
    # A comparison with a missing time is false, and then the update counts as the newer.
    return np.concatenate(
        [(old_gap_m <= reach_m) & ~(old_s > new_s[newer]), (new_gap_m <= reach_m) & (old_s[older] > new_s)]
    )
