import polars as pl
import pytest
import shapely

from geodb.errors import InputError
from geodb.gazetteer.outlines import outlines
from geodb.sample import generate
from geodb.sample.new_york import LANDMARKS
from geodb.sample.world import build_world

BOROUGHS = {properties["name"]: outline for properties, outline in outlines("boroughs")}


@pytest.fixture(scope="module")
def sample():
    return generate(50_000, new_york=0.2)


def share_in(outline, photos):
    return shapely.contains_xy(outline, photos.select("lon", "lat").to_numpy()).mean()


def by_tag(photos):
    return photos.rename({"tags": "tag"}).explode("tag")


def test_columns(sample):
    assert sample.columns == ["ref", "owner", "lat", "lon", "tags", "title", "taken"]
    assert sample["ref"].n_unique() == 50_000
    assert sample.drop("title").null_count().sum_horizontal().item() == 0
    assert sample["lat"].abs().max() <= 90 and sample["lon"].abs().max() <= 180


@pytest.mark.parametrize("count", [0, 1, 2, 37])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_any_count_and_share(sample, count, share):
    photos = generate(count, new_york=share, bulk=share)
    assert len(photos) == count and photos.schema == sample.schema


def test_a_seed_fixes_the_photos():
    first = generate(500, seed=3)
    build_world.cache_clear()
    assert first.equals(generate(500, seed=3))


def test_seeds_share_the_world_but_no_owner_or_ref(sample):
    def landmarks(photos):
        tags = by_tag(photos).filter(pl.col("tag").str.contains(r"^\w{8} palace$"))
        return tags.group_by("tag").agg(pl.col("lat").median())

    other = generate(50_000, seed=1)
    for column in ("owner", "ref"):
        assert not set(sample[column]) & set(other[column])
    shared = landmarks(sample).join(landmarks(other), on="tag")
    assert len(shared) > 20
    assert (shared["lat"] - shared["lat_right"]).abs().median() < 0.005
    assert len(landmarks(sample).join(landmarks(generate(50_000, world_seed=1)), on="tag")) < 3


def test_looks_like_a_photo_site(sample):
    assert 8 < sample["tags"].list.len().mean() < 10
    assert 0.45 < sample["title"].is_null().mean() < 0.55
    per_owner = sample["owner"].value_counts()["count"]
    assert per_owner.max() > 30 * per_owner.median()
    per_tag = by_tag(sample)["tag"].value_counts()["count"]
    assert per_tag.max() > 1000 * per_tag.median()


def test_bulk_is_the_share_of_repeats(sample):
    assert sample.select("owner", "tags").n_unique() / len(sample) == pytest.approx(0.7, abs=0.01)
    assert generate(20_000, bulk=0)["tags"].n_unique() > 19_600


def test_new_york_is_on_land(sample):
    land = shapely.union_all(list(BOROUGHS.values()))
    assert share_in(land, generate(5_000, new_york=1)) == 1
    assert share_in(land, sample) == pytest.approx(0.2, abs=0.002)
    assert all(shapely.contains_xy(land, lon, lat) for _, lat, lon, *_ in LANDMARKS)


@pytest.mark.parametrize(
    ("tag", "borough"),
    [("times square", "Manhattan"), ("centralpark", "Manhattan"), ("bushwick", "Brooklyn")],
)
def test_real_names_are_where_they_belong(sample, tag, borough):
    assert share_in(BOROUGHS[borough], sample.filter(pl.col("tags").list.contains(tag))) > 0.9


@pytest.mark.parametrize("bad", [{"count": -1}, {"seed": -1}, {"new_york": 2}, {"bulk": -0.1}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        generate(**{"count": 5} | bad)
