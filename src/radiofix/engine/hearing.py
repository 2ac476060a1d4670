"""What the anchors hear now, for someone who sets up a site or wonders why a tag has no fix."""

import numpy as np

from radiofix.engine.listener import Listener
from radiofix.engine.records import HeardTag, Hearing, Link
from radiofix.tracking.slots import unpair


def hearing(listener: Listener, slot: int, *, has_model: bool) -> Hearing:
    anchors, rows = listener.anchors, listener.current_links(slot)
    heard_s = listener.ticks.time_s(int(listener.state["heard_tick"][slot]))
    measures = rows[["level_dbm", "reads_per_s", "age_s"]].tolist()
    links = [
        Link(anchors.names[anchor], level_dbm, rate, heard_s - age_s, bool(anchors.in_model[anchor] >= 0))
        for anchor, (level_dbm, rate, age_s) in zip(unpair(rows["key"])[1], measures, strict=True)
    ]
    problem = ""
    if not links:
        problem = "No anchor hears it now."
    elif not has_model:
        problem = "There is no model yet. Survey the site and fit one."
    elif not any(link.known for link in links):
        problem = "Only anchors that the model does not know hear it. Give them aliases, or survey again."
    return Hearing(listener.tags.names[slot], sorted(links, key=lambda link: -link.rssi_dbm), problem)


def heard_tags(listener: Listener) -> list[HeardTag]:
    state, links = listener.state, listener.current_links()
    slot = unpair(links["key"])[0]
    strongest_dbm = np.full(len(state), np.nan)
    np.fmax.at(strongest_dbm, slot, links["level_dbm"])
    heard_s, anchors = state["heard_tick"] * listener.ticks.tick_s, np.bincount(slot, minlength=len(state))
    slots = np.flatnonzero(state["heard"])
    columns = (column[slots].tolist() for column in (heard_s, anchors, strongest_dbm, ~state["live"]))
    return list(map(HeardTag, map(listener.tags.names.__getitem__, slots.tolist()), *columns))
