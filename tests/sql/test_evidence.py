"""Mass functions as SQL values, against evidencelib and against stored estimates."""

import numpy as np
import pytest
from evidencelib import Frame

from tests.helpers import add, refused, rows, value

ATOMS = "abcdefg"
MANHATTAN, BROOKLYN = "geodb.place('Manhattan')", "geodb.place('Brooklyn')"


def region(atoms):
    """Each atom is a strip of the globe, so that all of them together are the Earth."""
    edges = np.linspace(-180, 180, len(ATOMS) + 1).round()
    strips = (f"ST_MakeEnvelope({edges[i]}, -90, {edges[i + 1]}, 90, 4326)" for i in atoms)
    return f"ST_Union(ARRAY[{', '.join(strips)}])"


def in_sql(masses):
    def focal(atoms, mass):
        points = ", ".join(f"{-155 + 51 * i} 0" for i in atoms)
        return f"({mass!r}, {region(atoms)}, 'SRID=4326;MULTIPOINT({points})', false)::geodb.focal"

    return f"ARRAY[{', '.join(focal(*item) for item in masses.items())}]"


def random_masses(random):
    sizes = random.integers(1, 4, 4)
    sets = {tuple(sorted(random.choice(len(ATOMS), n, replace=False).tolist())) for n in sizes}
    sets.add(tuple(range(len(ATOMS))))
    return dict(zip(sets, random.dirichlet(np.ones(len(sets))).tolist(), strict=True))


@pytest.mark.parametrize("rule", ["dempster", "yager", "dubois-prade"])
def test_rules_and_measures_agree_with_evidencelib(reading, rule):
    random, frame = np.random.default_rng(0), Frame.dst(list(ATOMS))

    def name(atoms):
        return "|".join(ATOMS[i] for i in atoms)

    for _ in range(8):
        pair = random_masses(random), random_masses(random)
        a, b = (frame.mass({name(atoms): mass for atoms, mass in one.items()}) for one in pair)
        expected = getattr(a, rule.replace("-", "_"))(b)
        asked = sorted(random.choice(len(ATOMS), 3, replace=False).tolist())
        sql = f"""SELECT geodb.belief(m, r), geodb.plausibility(m, r), geodb.probability(m, r)
                  FROM (SELECT geodb.combine({in_sql(pair[0])}, {in_sql(pair[1])}, '{rule}') AS m,
                               {region(asked)} AS r) given"""
        belief, plausibility, probability = value(reading, sql)
        assert belief == pytest.approx(expected.belief(name(asked)), abs=1e-9)
        assert plausibility == pytest.approx(expected.plausibility(name(asked)), abs=1e-9)
        if rule != "yager":  # Yager's conflict goes to the Earth, which is shared by surface.
            assert probability == pytest.approx(expected.pignistic_of(name(asked)), abs=1e-9)


def test_a_photos_mass_function_has_its_stored_measures(reading):
    sql = f"""SELECT geodb.belief(id, r) - geodb.belief(m, r),
                     geodb.plausibility(id, r) - geodb.plausibility(m, r),
                     (SELECT sum(mass) - 1 FROM unnest(m))
              FROM {MANHATTAN} r, (SELECT id, geodb.mass(id) AS m FROM geodb.photo
                                   WHERE id % 60 = 0 OFFSET 0) some_photos"""
    assert np.abs(rows(reading, sql)).max() < 0.02


def test_own_evidence_moves_belief(trained):
    photo = add(trained, ["nyc", "bridge"])
    before = value(trained, f"SELECT geodb.belief(%s, {BROOKLYN})", photo)
    combined = f"geodb.combine(geodb.mass(%s), geodb.mass({BROOKLYN}, 0.8))"
    after = value(trained, f"SELECT geodb.belief({combined}, {BROOKLYN})", photo)
    assert 0.02 < before < 0.7
    assert after == pytest.approx(before / (before + 0.2 * (1 - before)), abs=0.1)


def test_own_evidence_alone_counts_for_its_strength(trained):
    combined = f"geodb.combine(geodb.mass(%s), geodb.mass({BROOKLYN}, 0.8))"
    sql = f"SELECT geodb.belief({combined}, {BROOKLYN})"
    assert value(trained, sql, add(trained, ["qwxzzk"])) == pytest.approx(0.8)


def test_refusals(reading):
    italy, japan = (f"geodb.mass(geodb.place('{name}'), 1)" for name in ("Italy", "Japan"))
    with refused("contradict", "22012"):
        reading.execute(f"SELECT geodb.combine({italy}, {japan})")
    with refused("'murphy'"):
        reading.execute(f"SELECT geodb.combine({italy}, {japan}, 'murphy')")
    with refused("cannot be 80"):
        reading.execute("SELECT geodb.mass(geodb.place('Italy'), 80)")
    with refused("no photo with id -3"):
        reading.execute("SELECT geodb.mass(-3)")


@pytest.mark.parametrize("method", ["tree", "levels"])
def test_finest_area_possibility_and_contour(trained, method):
    if method != "tree":
        trained.execute("CALL geodb.train(%s)", [method])
    photo, blank = add(trained, ["times square", "manhattan", "nyc"]), add(trained, ["qwxzzk"])
    finest = """SELECT ST_Area(geom), value, ST_Intersects(geom, ST_Point(-73.9855, 40.758, 4326))
                FROM geodb.finest_area(%s, %s)"""
    loose, sure = value(trained, finest, photo, 0.4), value(trained, finest, photo, 0.9)
    assert loose[0] <= sure[0]
    assert (loose[1] >= 0.4, sure[1] >= 0.9, sure[2]) == (True, True, True)
    assert rows(trained, finest, blank, 0.4) == []

    both = "SELECT geodb.possibility(%s, p), geodb.contour(%s, p) FROM ST_Point(%s, %s) p"
    there = value(trained, both, photo, photo, -73.9855, 40.758)
    assert there[0] >= 0.75
    assert there[1] > 0.3
    elsewhere = value(trained, both, photo, photo, 20.0, -30.0)
    assert elsewhere[0] == 0
    assert elsewhere[1] < 0.05
    assert value(trained, both, blank, blank, 20.0, -30.0) == (1, 1)
