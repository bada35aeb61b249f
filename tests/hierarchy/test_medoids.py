import numpy as np
import pytest

from geodb.geometry import sphere
from geodb.hierarchy import medoids


def test_medoids_are_members_that_ignore_outliers_and_the_antimeridian():
    lon = np.array([179.98, 179.99, -179.999, -179.99, -170.0])
    points = sphere.to_vectors(lon, np.zeros(5))
    assert sphere.distance_m(medoids.cluster(points, np.ones(5), 1), points[1:4]).min() < 0.1


def test_medoids_are_nearly_the_best_members_of_their_clusters():
    random = np.random.default_rng(0)
    points = sphere.to_vectors(*random.normal(0, 5, (2, 2000)))
    found = medoids.cluster(points, np.ones(2000), 20)
    cluster, cost, least = medoids.nearest(found, points), 0, 0
    for number, medoid in enumerate(found):
        members = points[cluster == number]
        cost += sphere.distance_m(members, medoid).sum()
        least += sphere.distance_m(members[:, None], members).sum(axis=1).min()
    assert cost < 1.005 * least


def test_there_are_no_more_medoids_than_distinct_points():
    points = sphere.to_vectors([1, 1, 1, 2], [0, 0, 0, 0])
    assert len(medoids.cluster(points, np.ones(4), 10)) == 2


@pytest.mark.parametrize("seed", range(5))
def test_merging_is_the_papers_procedure(seed):
    random = np.random.default_rng(seed)
    points, weight = sphere.to_vectors(*random.normal(0, 9, (2, 16))), random.uniform(1, 9, 16)
    apart, groups = sphere.distance_m(points[:, None], points), [[i] for i in range(16)]
    while len(groups) > 4:
        centre = [g[(apart[np.ix_(g, g)] @ weight[g]).argmin()] for g in groups]
        gaps = apart[np.ix_(centre, centre)] + np.diag(np.full(len(groups), np.inf))
        a, b = sorted(np.unravel_index(gaps.argmin(), gaps.shape))
        groups[a] += groups.pop(b)
    coarse, middle, fine = medoids.merge(points, weight, [4, 9], balance=0)
    assert [len(level.parent) for level in (coarse, middle, fine)] == [4, 9, 16]
    found = [np.flatnonzero(middle.parent[fine.parent] == one).tolist() for one in range(4)]
    assert sorted(found) == sorted(map(sorted, groups))


def test_balance_keeps_a_dense_city_divided():
    points = sphere.to_vectors([0, 0.1, 10, 11], [0, 0, 0, 0])
    weight = np.array([1000.0, 1000, 1, 1])
    assert medoids.merge(points, weight, [3], balance=0)[1].parent.tolist() == [0, 0, 1, 2]
    assert medoids.merge(points, weight, [3], balance=2)[1].parent.tolist() == [0, 1, 2, 2]
