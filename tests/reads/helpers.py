import numpy as np

from radiofix.reads.options import ReadOptions
from radiofix.reads.reading import read


def load(source, placed=True, remembered=None, **options):
    return read(source, ReadOptions.of(**options), placed=placed, remembered=remembered)


def levels(reads):
    """Each sample's mean level at each anchor that heard it."""
    dense = reads.evidence("mean").dense()
    return {
        name: {a: round(float(v), 3) for a, v in zip(reads.anchors, row, strict=True) if not np.isnan(v)}
        for name, row in zip(reads.names.tolist(), dense, strict=True)
    }


def xy(reads):
    return [tuple(point) for point in reads.places.xy_m.round(6).tolist()]
