"""Places, and what the default method makes of names, through SQL."""

import pytest

from geodb import sample
from geodb.store.client import Client
from geodb.store.estimation import training
from tests.helpers import add, connect, copy_photos, load_boroughs, refused, rows, value


@pytest.fixture(scope="module", params=["nothing", "new york", "world"])
def any_model(request, clone, empty_template, trained_template):
    """What these tests ask must hold whatever the model was trained on."""
    template = trained_template if request.param == "world" else empty_template
    with clone(template) as url, connect(url) as db:
        if request.param == "new york":
            load_boroughs(db)
            copy_photos(db, sample.generate(3000, new_york=1))
        if request.param != "world":
            with Client(url) as client:
                training.train(client)
        yield db


def belief(db, tags, region):
    return value(db, f"SELECT geodb.belief(geodb.mass(%s::text[]), {region})", tags)


def place(db, tags, title=None):
    return value(db, "SELECT place FROM geodb.locate(%s, %s)", tags, title)


def test_a_country_is_never_one_town(any_model):
    sql = """SELECT place, radius_m,
                    ST_Covers(region_50, 'SRID=4326;MULTIPOINT(139.7 35.7, 130.4 33.6)')
             FROM geodb.locate('{japan}')"""
    name, radius_m, holds_far_cities = value(any_model, sql)
    assert (name, holds_far_cities) == ("Japan", True)
    assert radius_m > 300_000
    assert belief(any_model, ["japan"], "geodb.place('Japan')") > 0.6
    assert belief(any_model, ["japan"], "geodb.circle(ST_Point(139.7, 35.7), 5e4)") < 0.05


def test_the_worlds_names_are_known(any_model):
    assert place(any_model, ["paris", "eiffeltower", "night"]).endswith("France")
    assert place(any_model, ["Москва"]).endswith("Russia")
    assert place(any_model, ["京都"]).endswith("Japan")
    assert "Illinois" in place(any_model, ["springfield", "illinois"])
    assert "Maine" in place(any_model, ["portland", "maine"])


def test_a_known_phrase_outranks_its_words(any_model):
    assert "New Mexico" in place(any_model, ["New Mexico"])
    assert "New Mexico" in place(any_model, [], "Desert road in New Mexico")


def test_spellings_lead_to_one_estimate(any_model):
    spellings = ["Central Park", "centralpark", "central+park"], ["São Paulo", "SAO-PAULO"]
    for same in spellings:
        assert len({value(any_model, "SELECT geodb.locate(%s)::text", [tag]) for tag in same}) == 1


@pytest.mark.parametrize("word", ["nice", "reading", "mobile"])
def test_everyday_words_are_not_places_alone(any_model, word):
    assert place(any_model, [word]) is None


def test_everyday_words_are_places_when_something_agrees(any_model):
    near_nice = "geodb.circle(ST_Point(7.27, 43.7), 3e4)"
    assert belief(any_model, ["nice", "france"], near_nice) > 0.3
    assert place(any_model, ["mobile", "alabama"]).startswith("Mobile")


def test_an_ambiguous_name_gives_several_parts(empty):
    empty.execute("CALL geodb.train()")
    sql = """SELECT ST_NumGeometries(region_95) > 1,
                    ST_Covers(region_95, 'SRID=4326;MULTIPOINT(-77.03 38.9, -122.3 47.6)')
             FROM geodb.locate('{washington}')"""
    assert value(empty, sql) == (True, True)


def test_titles_in_plain_language(empty):
    empty.execute("CALL geodb.train()")
    assert place(empty, [], "Un homme et son chien sur la plage") is None
    assert place(empty, ["lyon", "louis", "tête"]).endswith("France")
    assert "Maine" in place(empty, [], "Portland, ME")
    assert place(empty, [], "京都の金閣寺").endswith("Japan")
    assert place(empty, ["sicily"]).endswith("Italy")
    empty.execute("""CALL geodb.train(options => '{"home": "Switzerland"}')""")
    assert place(empty, [], "Zug im Bahnhof") is None


def test_home_ignored_terms_and_own_places(empty):
    empty.execute("""INSERT INTO geodb.place (name, geom)
                     VALUES ('Quuxton Moor', ST_Multi(ST_MakeEnvelope(8, 47, 8.02, 47.02)))""")
    empty.execute("CALL geodb.train()")
    assert place(empty, ["freiburg"]).endswith("Germany")
    assert belief(empty, ["quuxton moor"], "geodb.place('Quuxton Moor')") > 0.5
    empty.execute(
        """CALL geodb.train(options => '{"home": "Switzerland", "ignore": ["New York"]}')"""
    )
    assert place(empty, ["freiburg"]).endswith("Switzerland")
    assert place(empty, ["tokyo", "japan"]).endswith("Japan")
    assert place(empty, ["New York"]) is None


def test_a_caption_is_weaker_than_a_tag(reading):
    sql = "SELECT geodb.probability(geodb.mass(%s::text[], NULL, %s), geodb.place('Manhattan'))"
    assert 0.2 < value(reading, sql, [], "harlem") < value(reading, sql, ["harlem"], None)


def test_explain_gives_parts_and_what_was_ignored(reading):
    sql = "SELECT term, part, ignored, place FROM geodb.explain(%s)"
    found = rows(reading, sql, ["canon", "Times Square", "qwxzzk", "geo:lat=4.5"])
    assert found[0][0] == "timessquare"
    assert found[0][1] > 0.7
    assert "New York" in found[0][3]
    ignored = {term: reason for term, _, reason, _ in found if reason}
    assert ignored == {"qwxzzk": "unknown", "geo:lat=4.5": "spells out coordinates"}
    assert rows(reading, sql, []) == []


def test_locate_stores_nothing_and_matches_a_stored_photo(trained):
    tags, count = ["soho", "nyc"], "SELECT count(*) FROM geodb.photo_mass"
    before = value(trained, count)
    located = value(trained, "SELECT geom, radius_m::real FROM geodb.locate(%s)", tags)
    assert value(trained, count) == before
    stored = "SELECT geom, radius_m FROM geodb.estimate WHERE photo_id = %s"
    assert value(trained, stored, add(trained, tags)) == located


def test_place_names(trained):
    def same(a, b):
        return value(trained, "SELECT geodb.place(%s) = geodb.place(%s)", a, b)

    assert same("staten-ISLAND", "Staten Island")
    assert same("cote d'ivoire", "Côte d’Ivoire")
    assert same("Deutschland", "Germany")
    assert value(trained, "SELECT ST_Covers(geodb.place('USA'), geodb.place('Manhattan'))")
    with pytest.raises(Exception, match="Did you mean 'Manhattan'"):
        trained.execute("SELECT geodb.place('Manhatan')")
    kansas = """INSERT INTO geodb.place (name, attributes, geom)
                VALUES ('Manhattan', '{"state": "Kansas"}',
                        ST_Multi(ST_MakeEnvelope(-97, 39, -96, 40)))
                RETURNING id"""
    number = value(trained, kansas)
    with refused("2 places are called 'Manhattan'", "21000"):
        trained.execute("SELECT geodb.place('Manhattan')")
    assert same("Manhattan, Kansas", f"Manhattan #{number}")


def test_a_new_connection_places_a_photo_without_loading_numba_s_compiler(trained, trained_url):
    """One np.flatnonzero in a kernel would import it, and slow the first call by a third."""
    place = "SELECT geodb.locate('{japan}'), geodb.locate('{paris,hallesdelyon}', 'In New York')"
    trained.execute(place)
    with connect(trained_url) as new:
        new.execute(place)
        new.execute("""CREATE FUNCTION pg_temp.loaded() RETURNS text[] LANGUAGE plpython3u
                       AS 'import sys; return list(sys.modules)'""")
        loaded = set(value(new, "SELECT pg_temp.loaded()"))
    assert "geodb.methods.tree" in loaded
    assert not loaded & {"numba.np.arraymath", "scipy.linalg"}


def test_training_keeps_what_was_said_of_the_collection(trained, trained_url, cli):
    def after(*arguments):
        assert cli("train", *arguments, "--db", trained_url).status == 0
        options = value(trained, "SELECT options FROM geodb.model WHERE id = geodb.current_model()")
        return options.get("home") or None, options["ignore"]

    trained.execute("DELETE FROM geodb.photo WHERE id > 200")
    assert after("--home", "Italy", "--ignore", "scan,nyc") == ("Italy", ["scan", "nyc"])
    assert after() == ("Italy", ["scan", "nyc"])
    assert after("--method", "bayes") == (None, ["scan", "nyc"])
    assert after("--ignore", "print") == ("Italy", ["print"])
    assert after("--home", "") == (None, ["print"])
    assert after("--ignore", "") == after() == (None, [])
