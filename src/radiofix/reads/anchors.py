"""Matching anchors by name, and the file that says where they are mounted."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from radiofix.core.arrays import Ints
from radiofix.core.survey import AnchorPositions
from radiofix.reads.options import ReadOptions, Source

_RSSI_LABEL = re.compile(r"^rssi?[ _-]+(?=.)|(?<=.)[ _-]+rssi?$")


def match_anchors(heard: Sequence[str], known: Sequence[str]) -> Ints:
    """Return, for each heard name, its index in `known`, or -1. Several may get the same index.

    Without an equal name, a bare antenna and `reader/antenna` match where only one reader could be
    meant. Letter case, and the "RSSI" in a column name such as "RSSI A", do not count.
    """
    exact = {name: index for index, name in enumerate(known)}
    if all(name in exact for name in heard):
        return np.array([exact[name] for name in heard], np.int64)
    candidates: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for index, (reader, antenna) in enumerate(map(reader_and_antenna, known)):
        candidates[antenna].append((reader, index))
    readers: dict[str, set[str]] = defaultdict(set)
    for reader, antenna in map(reader_and_antenna, heard):
        readers[antenna].add(reader)

    def match(name: str) -> int:
        reader, antenna = reader_and_antenna(name)
        found = [index for other, index in candidates[antenna] if other == reader]
        if not found and not reader:
            found = [index for _, index in candidates[antenna]]
        elif not found and readers[antenna] - {""} == {reader}:
            found = [index for other, index in candidates[antenna] if not other]
        return found[0] if len(found) == 1 else -1

    return np.array([exact[name] if name in exact else match(name) for name in heard], np.int64)


def reader_and_antenna(anchor: str) -> tuple[str, str]:
    """Split a name into the parts that are compared. The reader is "" in a bare name."""
    reader, _, antenna = anchor.casefold().rpartition("/")
    return reader, _RSSI_LABEL.sub("", antenna)


def read_anchor_positions(source: Source, options: ReadOptions = ReadOptions()) -> AnchorPositions:
    import polars as pl

    t = (
        source
        if isinstance(source, pl.DataFrame)
        else pl.read_csv(source, schema_overrides={"anchor": pl.String})
    )
    z, floor = (t[c].cast(float).to_numpy() if c in t else np.full(len(t), np.nan) for c in ("z", "floor"))
    return AnchorPositions(tuple(t["anchor"]), t.select("x", "y").to_numpy().astype(float), z, floor)
