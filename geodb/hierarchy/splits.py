"""An adaptive hierarchy: split photos four ways by k-means until areas are small or thin.

Wherever an area is much smaller than its parent, buffers go between them: the same photos with
wider margins. Mass on a buffer says "near here, where no training photo was taken".
"""

import numpy as np

from geodb.arrays.kernels import Array, inline, kernel
from geodb.geometry.sphere import RADIUS_M
from geodb.hierarchy.areas import Nesting

BRANCHES = 4

_SMALLEST_M = 40.0
_WIDEST_LEAF_M = 2000.0
_BUFFER_STEP = 4.0
_MOST_BUFFERS = 3
_SEEDS = 1500


def split(vectors: Array, weight: Array, least_weight: float, seed: int) -> tuple[Array, Nesting]:
    """The order of the photos that makes every area a run, and those areas."""
    points = np.column_stack([vectors * RADIUS_M, weight, np.arange(len(weight))])
    parent, begin, end, margin, blur = _split(points, least_weight, seed).T
    parent, begin, end = (column.astype(np.int32) for column in (parent, begin, end))
    return points[:, 4].astype(np.int64), Nesting(parent, begin, end, margin.copy(), blur.copy())


@kernel
def _split(points: Array, least_weight: float, seed: int) -> Array:
    np.random.seed(seed)
    areas = [(-1.0, 0.0, float(len(points)), 0.0, 0.0)]
    stack = [(0, 0, len(points), 3e6, 1e6)]
    label, spare = np.empty(len(points), np.int64), np.empty_like(points)
    while stack:
        parent, begin, end, outer_m, spacing_m = stack.pop()
        weight, rms_m = _spread(points, begin, end)
        thin = 1 / np.sqrt(max(weight, 1.0))
        # The fewer its photos, the less an area's own extent says, and the more its neighbours do.
        blur_m = max(1.2 * rms_m * thin, min(spacing_m, 400.0) * thin * thin, 15.0)
        margin_m = 1.3 * blur_m + 0.25 * rms_m
        size_m, buffers = 1.5 * rms_m + margin_m, 0
        while buffers < _MOST_BUFFERS and size_m * _BUFFER_STEP ** (buffers + 1.4) < outer_m:
            buffers += 1
        for buffer in range(buffers, 0, -1):
            wide_m = size_m * (_BUFFER_STEP**buffer - 1)
            areas.append((float(parent), float(begin), float(end), wide_m, wide_m))
            parent = len(areas) - 1
        areas.append((float(parent), float(begin), float(end), margin_m, blur_m))
        if rms_m < _SMALLEST_M or (rms_m < _WIDEST_LEAF_M and weight < least_weight):
            continue
        _cluster(points, begin, end, label)
        bounds = _gather(points, begin, end, label, spare)
        for child in range(BRANCHES - 1, -1, -1):
            if 0 < bounds[child + 1] - bounds[child] < end - begin:
                run = (len(areas) - 1, bounds[child], bounds[child + 1], size_m, rms_m * thin)
                stack.append(run)
    out = np.empty((len(areas), 5))
    for i, area in enumerate(areas):
        for column in range(5):
            out[i, column] = area[column]
    return out


@inline
def _square(points: Array, i: int, centres: Array, c: int) -> float:
    dx, dy = points[i, 0] - centres[c, 0], points[i, 1] - centres[c, 1]
    return dx * dx + dy * dy + (points[i, 2] - centres[c, 2]) ** 2


@inline
def _spread(points: Array, begin: int, end: int) -> tuple[float, float]:
    """Total weight, and root mean square distance from the mean."""
    weight = x = y = z = squares = 0.0
    for i in range(begin, end):
        w = points[i, 3]
        weight, squares = weight + w, squares + w * _square(points, i, points, begin)
        x += w * (points[i, 0] - points[begin, 0])
        y += w * (points[i, 1] - points[begin, 1])
        z += w * (points[i, 2] - points[begin, 2])
    return weight, np.sqrt(max(squares / weight - (x * x + y * y + z * z) / weight**2, 0.0))


@inline
def _nearest(points: Array, i: int, centres: Array, count: int) -> tuple[int, float]:
    best, least = 0, np.inf
    for c in range(count):
        square = _square(points, i, centres, c)
        if square < least:
            best, least = c, square
    return best, least


@kernel
def _cluster(points: Array, begin: int, end: int, label: Array) -> None:
    """Label photos by the best of a few runs of k-means++ on an even sample of them."""
    stride = max((end - begin) // _SEEDS, 1)
    centres, best, sums = np.empty((BRANCHES, 3)), np.empty((BRANCHES, 3)), np.empty((BRANCHES, 4))
    lowest = np.inf
    for _ in range(3):
        for c in range(BRANCHES):
            total, chosen = 0.0, begin
            for i in range(begin, end, stride):
                factor = points[i, 3] * (_nearest(points, i, centres, c)[1] if c else 1.0)
                total += factor
                chosen = i if np.random.random() * total < factor else chosen
            for axis in range(3):
                centres[c, axis] = points[chosen, axis]
        cost = 0.0
        for _ in range(5):
            cost = _lloyd_step(points, begin, end, stride, centres, sums)
        if cost < lowest:
            lowest, best, centres = cost, centres, best
    for i in range(begin, end):
        label[i] = _nearest(points, i, best, BRANCHES)[0]


@inline
def _lloyd_step(
    points: Array, begin: int, end: int, stride: int, centres: Array, sums: Array
) -> float:
    cost = 0.0
    sums.fill(0.0)
    for i in range(begin, end, stride):
        c, square = _nearest(points, i, centres, BRANCHES)
        cost += points[i, 3] * square
        sums[c, 3] += points[i, 3]
        for axis in range(3):
            sums[c, axis] += points[i, 3] * points[i, axis]
    for c in range(BRANCHES):
        for axis in range(3 if sums[c, 3] else 0):
            centres[c, axis] = sums[c, axis] / sums[c, 3]
    return cost


@kernel
def _gather(points: Array, begin: int, end: int, label: Array, spare: Array) -> Array:
    """Sort a run of photos by label, and return where each label starts."""
    bounds, at = np.empty(BRANCHES + 1, np.int64), begin
    for c in range(BRANCHES):
        bounds[c] = at
        for i in range(begin, end):
            if label[i] == c:
                for column in range(5):
                    spare[at, column] = points[i, column]
                at += 1
    bounds[BRANCHES] = end
    for i in range(begin, end):
        for column in range(5):
            points[i, column] = spare[i, column]
    return bounds
