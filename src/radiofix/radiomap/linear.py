"""Fingerprints between surveyed places, as weighted means of the fingerprints around them."""

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import Delaunay, KDTree, QhullError

from radiofix.core.arrays import Floats, Ints
from radiofix.core.survey import Survey

_NEIGHBOURS = 4  # the corners of one square of a survey grid


def linear_fingerprints(floor: Survey, xy_m: Floats) -> Floats:
    """Interpolate one floor's survey over triangles of its places. Returns (n, n_anchors), NaN where unheard.

    Points that no triangle covers, as along a corridor surveyed in one line, get the neighbours' mean.
    """
    known_m = floor.places.distinct().xy_m
    origin_m = known_m.mean(axis=0)  # Qhull loses the triangles of coordinates in the millions
    try:
        triangles = Delaunay(known_m - origin_m)
    except QhullError:
        return neighbour_fingerprints(floor, xy_m)
    triangle = triangles.find_simplex(xy_m - origin_m)
    inside = triangle >= 0
    transform = triangles.transform[triangle[inside]]
    two = np.einsum("nij,nj->ni", transform[:, :2], xy_m[inside] - origin_m - transform[:, 2])
    barycentric = np.column_stack([two, 1 - two.sum(axis=1)])
    levels_dbm = np.empty((len(xy_m), len(floor.evidence.anchors)), np.float32)
    levels_dbm[inside] = _blend(floor, triangles.simplices[triangle[inside]], barycentric)
    levels_dbm[~inside] = neighbour_fingerprints(floor, xy_m[~inside])
    return levels_dbm


def neighbour_fingerprints(floor: Survey, xy_m: Floats) -> Floats:
    """Return the mean of the nearest places' fingerprints, weighted by inverse squared distance."""
    known_m = floor.places.distinct().xy_m
    distance_m, place = KDTree(known_m).query(xy_m, np.arange(min(_NEIGHBOURS, len(known_m))) + 1)
    weight = np.maximum(distance_m, 1e-9) ** -2.0
    return _blend(floor, place, weight / weight.sum(axis=1, keepdims=True))


def _blend(floor: Survey, place: Ints, weight: Floats) -> Floats:
    """Mix (n, k) places by weight. An anchor is heard where at least half of the weight heard it."""
    evidence, owner = floor.evidence, floor.places.place
    n_samples = np.bincount(owner)
    share, entries = 1 / n_samples[owner[evidence.sample]], (owner[evidence.sample], evidence.anchor)
    shape = (len(n_samples), len(evidence.anchors))
    starts = np.arange(len(place) + 1) * place.shape[1]
    mix = csr_array((weight.ravel(), place.ravel(), starts), (len(place), len(n_samples)))
    heard, total_dbm = (
        (mix @ csr_array((values, entries), shape)).astype(np.float32).toarray()
        for values in (share, share * evidence.rssi_dbm)
    )
    return np.asarray(np.divide(total_dbm, heard, out=np.full_like(heard, np.nan), where=heard >= 0.5))
