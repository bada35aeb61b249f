import numpy as np
import pytest

from geodb.text import fields
from geodb.training.model import Setting
from geodb.training.preparation import Preparation, prepare
from tests.methods.worlds import BARE, photos_of

CROWD = [f"tower,unique{number}" for number in range(20)]


def cleaned(photos, setting=BARE, **options):
    corpus, removed = prepare(photos, Preparation(**options), setting)
    words = np.array(corpus.vocabulary.strings())
    return (
        corpus,
        set(words[corpus.uses.fetch("").values]),
        {step: n for step, n in removed.items() if n},
    )


def test_defaults_remove_coarse_silent_and_repeated_photos():
    photos = photos_of(
        [*CROWD, "", "far", "a,b", "B,a", "a,b", "checked"],
        owner=[*range(22), 30, 30, 31, 32],
        accuracy=[-1] * 21 + [11, 12, 16, 16, 3],
        checked=[False] * 25 + [True],
    )
    corpus, _, removed = cleaned(photos)
    assert removed == {"coarse locations": 1, "photos without terms": 1, "bulk uploads": 1}
    assert corpus.photos.owner.tolist() == [*range(20), 30, 31]
    assert np.diff(corpus.uses.fetch("").starts).tolist() == [2] * 22
    assert cleaned(photos, drop_bulk_uploads=False)[0].size == 23


def test_a_title_stands_in_for_tags_unless_tags_are_required():
    photos = photos_of(CROWD)
    photos.documents[0] = fields.document([], "Tower")
    assert cleaned(photos)[2] == {}
    assert cleaned(photos, require_tags=True)[2] == {"photos without tags": 1}


def test_the_boundary_is_buffered_by_5_km():
    def inside(region, lon, lat, metres):
        return lon * 1000 <= {"Westland": 10_000}[region] + metres

    photos, setting = photos_of(CROWD, lon=np.arange(20)), Setting(None, [], None, inside)
    assert cleaned(photos, setting, boundary="Westland")[2] == {"outside the boundary": 4}


def test_listed_words_go_but_names_that_contain_them_stay():
    photos = photos_of(["The,Canon,35 mm,Las Vegas", "für"])
    _, words, removed = cleaned(photos, drop_stop_words=True, drop_photo_words=True)
    assert words == {"lasvegas", "vegas", "35", "mm"}
    assert removed == {
        "terms: stop words": 3,
        "terms: photographic words": 2,
        "photos without terms": 1,
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"least_owner_photos": 2}, {"occasional owners": 1}),
        ({"most_owner_photos": 3}, {"prolific owners": 4}),
    ],
)
def test_owner_filters_spare_unknown_owners(options, expected):
    photos = photos_of(CROWD[:13], owner=[0, 1, 1, 1, 2, 2, 2, 2] + [-1] * 5)
    assert cleaned(photos, **options)[2] == expected


def test_rare_terms():
    photos = photos_of([*CROWD, "cat,pair", "cat,tower", "pair"], owner=[*range(20), 40, 40, 41])
    _, words, removed = cleaned(photos, least_term_owners=2, least_term_uses=10)
    assert words == {"tower"}
    assert removed == {
        "terms: too few owners": 21,
        "terms: too few uses": 1,
        "photos with only rare terms": 2,
    }
