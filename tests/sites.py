"""A plain log-distance site, apart from the product's simulator so that tests have their own truth."""

import numpy as np
import polars as pl

ANCHORS = {"nw": (0, 8), "ne": (12, 8), "sw": (0, 0), "se": (12, 0), "n": (6, 8), "s": (6, 0)}
GRID = np.array([(x, y) for x in np.arange(0, 12.1, 1.5) for y in np.arange(0, 8.1, 1.6)])
BETWEEN = np.random.default_rng(5).uniform((0.5, 0.5), (11.5, 7.5), (60, 2))


def true_dbm(xy, anchors=ANCHORS):
    """(n, n_anchors): −40 dBm at 1 m, exponent 2.5, and anchors 1.5 m above the tag."""
    away = np.asarray(xy, float)[:, None] - np.array(list(anchors.values()))
    return -40 - 12.5 * np.log10((away**2).sum(axis=2) + 1.5**2)


def reads_at(xy, *, reads=20, place_db=1.0, read_db=3.0, seed=0, anchors=ANCHORS, name="p", **labels):
    """A long table with one sample per place. `labels` are columns, with one value or one per place."""
    rng = np.random.default_rng(seed)
    level = true_dbm(xy, anchors)
    level = level + rng.normal(0, place_db, level.shape)
    place, _, anchor = np.indices((len(level), reads, len(anchors))).reshape(3, -1)
    columns = {
        "sample": [f"{name}{k}" for k in place],
        "anchor": np.array(list(anchors))[anchor],
        "rssi": (level[place, anchor] + rng.normal(0, read_db, len(place))).round(1),
        "x": np.asarray(xy, float)[place, 0],
        "y": np.asarray(xy, float)[place, 1],
    }
    return pl.DataFrame(columns | {key: np.broadcast_to(v, len(level))[place] for key, v in labels.items()})


def two_floors(xy, seed=0):
    """The site on floors 1 and 2. Each has its own anchors, and hears the other's 18 dB down."""
    parts = []
    for floor in (1, 2):
        for mounted in (1, 2):
            reads = reads_at(xy, reads=3, seed=seed + 2 * floor + mounted, name=f"f{floor}-", floor=floor)
            loss_db = 18 * (floor != mounted)
            parts.append(reads.with_columns(pl.col("anchor") + str(mounted), pl.col("rssi") - loss_db))
    return pl.concat(parts)


def errors(fixes, reads):
    truth = fixes.select("sample").join(reads.unique("sample"), on="sample", maintain_order="left")
    return np.hypot(*(fixes.select("x", "y").to_numpy() - truth.select("x", "y").to_numpy()).T)
