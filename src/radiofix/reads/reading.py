"""Reading surveys and logs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from radiofix.core.arrays import Texts
from radiofix.core.evidence import Evidence
from radiofix.core.places import Places
from radiofix.core.survey import Survey
from radiofix.reads.anchors import match_anchors
from radiofix.reads.filters import rounds, summarise
from radiofix.reads.options import ReadOptions, Source


@dataclass(frozen=True)
class Reads:
    table: pl.DataFrame
    names: Texts
    anchors: tuple[str, ...]
    places: Places | None
    memory: dict[str, Any]

    def evidence(self, filter: str, anchors: Sequence[str] | None = None) -> Evidence:
        anchors = self.anchors if anchors is None else anchors
        index = match_anchors(self.anchors, anchors)[self.table["anchor"].to_physical().to_numpy()]
        t = self.table.filter(index >= 0)
        f, p = (t[c].to_numpy() if c in t else None for c in ("frequency", "phase"))
        return summarise(
            t["sample"].to_numpy(),
            index[index >= 0],
            t["rssi"].to_numpy(),
            n_samples=len(self.names),
            anchors=anchors,
            filter=filter,
            frequency_mhz=f,
            phase_deg=p,
        )

    def survey(self, filter: str) -> Survey:
        assert self.places is not None
        t, time_s = self.table, np.full(len(self.names), np.nan)
        if "time" in t:
            np.fmin.at(time_s, t["sample"].to_numpy(), t["time"].to_numpy())
        survey = Survey(self.evidence(filter), self.places, self.names, time_s)
        if filter != "none":
            return survey
        a = t["anchor"].to_physical().to_numpy()
        owner, row, read = rounds(t["sample"].to_numpy(), a, len(self.names), len(self.anchors))
        evidence = summarise(
            row,
            a[read],
            t["rssi"].to_numpy()[read],
            n_samples=len(owner),
            anchors=self.anchors,
            filter="mean",
        )
        return Survey(evidence, self.places.take(owner), self.names[owner], time_s[owner])


def _load(source: Source) -> pl.DataFrame:
    parts = source if isinstance(source, list | tuple) else [source]
    t = pl.concat(
        [
            p
            if isinstance(p, pl.DataFrame)
            else pl.from_pandas(p)
            if hasattr(p, "iloc")
            else pl.read_csv(p, infer_schema=False)
            for p in parts
        ]
    )
    kinds = dict.fromkeys(("sample", "anchor", "tag", "zone", "building"), pl.String) | dict.fromkeys(
        ("rssi", "x", "y", "floor", "time", "frequency", "phase"), pl.Float64
    )
    return t.select(pl.col(c).cast(k) for c, k in kinds.items() if c in t).filter(
        pl.col("rssi").is_between(-127, 0, "none")
    )


def read(
    source: Source,
    options: ReadOptions = ReadOptions(),
    *,
    placed: bool,
    remembered: Mapping[str, Any] | None = None,
) -> Reads:
    t = _load(source)
    if "sample" not in t:
        t = t.with_columns(sample=pl.col("tag") if "tag" in t else pl.lit("1"))
    first = t.unique("sample", keep="first", maintain_order=True)
    anchors = tuple(sorted(t["anchor"].unique()))
    places = None
    if placed:
        xy = first.select("x", "y").to_numpy() if "x" in t else np.full((len(first), 2), np.nan)
        places = Places.at(xy, **{c: first[c].to_list() for c in ("floor", "building", "zone") if c in t})
    t = t.drop("x", "y", "floor", "building", "zone", strict=False).with_columns(
        pl.col("sample").cast(pl.Enum(first["sample"])).to_physical().cast(pl.Int32),
        pl.col("anchor").cast(pl.Enum(anchors)),
    )
    return Reads(t, np.array(first["sample"].to_list()), anchors, places, {})


def read_evidence(
    source: Source,
    options: ReadOptions,
    *,
    filter: str,
    anchors: Sequence[str],
    remembered: Mapping[str, Any] | None = None,
) -> tuple[Texts, Evidence]:
    reads = read(source, options, placed=False)
    return reads.names, reads.evidence(filter, anchors)


def stream_reads(
    source: Source, options: ReadOptions = ReadOptions(), *, remembered: Mapping[str, Any] | None = None
) -> Iterator[pl.DataFrame]:
    yield from (
        _load(source).drop("sample", strict=False).sort("time", maintain_order=True).iter_slices(200_000)
    )
