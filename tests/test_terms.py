import numpy as np
import pytest

from geodb.text import fields, lexicon, terms
from geodb.text.fields import document
from geodb.text.terms import Vocabulary, extract, squeeze


def spelt(*text):
    found = extract([document(*text)])
    return found.spell(np.arange(len(found.found))).strings()


@pytest.mark.parametrize(
    "tag", ["Central Park", "centralpark", "central+park", "CENTRAL_PARK", "#Ｃentral–Park "]
)
def test_one_spelling(tag):
    assert spelt([tag])[0] == squeeze(tag) == "centralpark"


@pytest.mark.parametrize(
    ("given", "folded"),
    [
        ("Zürich", "zurich"),
        ("Zu\u0308rich", "zurich"),
        ("Straße", "strasse"),
        ("Łódź", "lodz"),
        ("Tromsø", "tromso"),
        ("İstanbul", "istanbul"),
        ("Hà Nội", "hanoi"),
        ("Αθήνα", "αθηνα"),
        ("Йошкар-Ола", "йошкарола"),
        ("東京タワー", "東京タワー"),
        ("ぎんざ", "ぎんざ"),
        ("서울", "서울"),
        ("القاهرة", "القاهرة"),
        ("दिल्ली", "दिल्ली"),
    ],
)
def test_accents_fold_and_other_scripts_stay_intact(given, folded):
    assert spelt([given])[0] == folded


@pytest.mark.parametrize(
    "tag",
    [
        "geo:lat=40.7812",
        "geo:lon=-73.96",
        "GEO:LONG=2",
        "geolat407812",
        "exif:gpslatitude=40",
        "geo:geohash=dr5ru",
        "lat=48.85",
        "40.7812,-73.9665",
        "N40.7812 W73.9665",
        "48°51'29\"N 2°17′40″E",
    ],
)
def test_coordinates_are_never_terms(tag):
    assert spelt([tag, "park"]) == ["park"]


@pytest.mark.parametrize("tag", ["geology", "geolocation", "f2.8", "route66", "latin:america"])
def test_lookalikes_of_coordinates_stay(tag):
    assert spelt([tag])


def test_a_state_after_a_town_is_spelt_out():
    assert "texas" in spelt([], "Main Street, Paris, TX")
    assert "oregon" not in spelt([], "Tea, OR coffee")


def test_lower_case_counts_only_beside_capitals():
    found = extract([document(["bath"], "Île et rim", "all lower")]).found
    assert found["lower_case"][found["words"] == 1].tolist() == [0, 0, 1, 1, 0, 0]


def test_a_title_gives_short_runs_of_words_and_a_machine_tag_only_itself():
    assert spelt(["a:b=c"], "x y z") == ["abc", "xyz", "xy", "x", "yz", "y", "z"]


def test_any_text_gives_the_same_terms_alone_as_in_a_batch():
    random = np.random.default_rng(0)
    alphabet = list("ab Z9=.:é東й\x1e\x1f\u0301😀°\n")
    texts = ["".join(random.choice(alphabet, random.integers(0, 200))) for _ in range(300)]
    texts += ["x" * 5000, "a " * 5000, "a\x1f" * 500]
    together = extract(texts)
    everything = together.spell(np.arange(len(together.found)))
    assert (everything.hashes() == together.found["hash"]).all()
    assert max(len(term.encode()) for term in everything.strings()) <= terms.LONGEST_TERM_BYTES
    for i, text in enumerate(texts):
        own = together.found[together.starts[i] : together.starts[i + 1]]
        assert own["hash"].tolist() == extract([text]).found["hash"].tolist()


def test_the_lexicon_finds_what_a_dict_would():
    words = [f"w{i}" for i in range(5000)]
    slots = lexicon.build(Vocabulary.of(words[::2]).hashes())
    expected = [i // 2 if i % 2 == 0 else -1 for i in range(5000)]
    assert lexicon.find(slots, Vocabulary.of(words).hashes()).tolist() == expected


@pytest.mark.parametrize(
    ("people", "left"),
    [
        ([], {"charlotte", "sofia", "loren", "rome", "charlottesville"}),
        (["Charlotte", "Sofia  Loren"], {"rome", "charlottesville"}),
        (["sofia (left)", " "], {"charlotte", "loren", "rome", "charlottesville"}),
    ],
)
def test_the_names_of_a_photos_people_are_no_terms_of_its_sentences(people, left):
    text = ["Rome"], "Charlotte", "Sofia Loren; Charlottesville"
    found = terms.extract([fields.document(*text, people=people, owner="Paris")])
    assert set(found.spell(np.flatnonzero(found.found["words"] == 1)).strings()) == left


def test_any_field_comes_back_from_its_document():
    random = np.random.default_rng(0)
    for _ in range(200):
        given = {name: "".join(random.choice([*"aé \x1d\x1e"], 4)) for name in fields.FIELDS}
        document = fields.document(**given | {name: [given[name]] for name in fields.LISTS})
        for name, text in given.items():
            assert fields.value(document, name) == text.replace("\x1d", " ").replace("\x1e", " ")


def test_a_persons_name_does_not_join_the_title_to_the_caption():
    document = fields.document([], "With Ann", "Arbor in May", people=["Ann Arbor"])
    assert fields.text_of(document).split(fields.NEXT_FIELD) == ["", "With ", "Arbor in May"]
