import numpy as np
import pytest

from geodb import sample
from geodb.errors import InputError, NotReadyError
from geodb.evaluation import splits
from tests.helpers import as_photos


@pytest.fixture(scope="module")
def photos():
    return as_photos(sample.generate(5000, seed=3))


def uploads(photos):
    return list(zip(photos.owner, photos.documents, strict=True))


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_no_owner_is_on_both_sides(photos, share):
    split = splits.hold_out(photos, "owner", share)
    owners = len(set(photos.owner))
    assert not set(split.train.owner) & set(split.test.owner)
    assert len(set(split.train.owner)) == owners - round(share * owners)


def test_no_owner_or_bulk_upload_dominates_the_test(photos):
    test = splits.hold_out(photos, "owner", 0.9).test
    assert len(set(uploads(photos))) < photos.size
    assert len(set(uploads(test))) == test.size
    assert np.bincount(test.owner).max() == 20


def test_by_photo_shares_owners_but_not_uploads(photos):
    split = splits.hold_out(photos, "photo", 0.3)
    assert set(split.train.owner) & set(split.test.owner)
    assert not set(uploads(split.train)) & set(uploads(split.test))
    assert split.test.size / len(set(uploads(photos))) == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("owner", [-1, 0])
def test_without_owners_whole_days_are_held_out(photos, owner):
    split = splits.hold_out(photos._replace(owner=np.full(photos.size, owner, np.int32)))
    assert split.test.size > 300 and "outing" in split.how
    assert not set(split.train.day) & set(split.test.day) - {-1}


def test_the_seed_decides(photos):
    first, again, other = (splits.hold_out(photos, seed=s).test.lon.tolist() for s in (1, 1, 2))
    assert first == again != other


def test_a_coarse_location_is_not_a_truth(photos):
    accuracy = np.where(np.arange(photos.size) % 2, 16, 6).astype(np.int16)
    assert set(splits.hold_out(photos._replace(accuracy=accuracy)).test.accuracy) == {16}


def test_photos_of_a_test_file_do_not_train(photos):
    split = splits.against(photos, photos.take(np.arange(100)))
    assert split.test.size == 100 and "left out" in split.how
    assert split.train.size <= photos.size - 100
    assert split.train.size > photos.size - 500


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_photos_say_what_to_do(photos, count):
    with pytest.raises(NotReadyError, match="too few"):
        splits.hold_out(photos.take(np.arange(count)))


@pytest.mark.parametrize(
    "bad", [("user", 0.2, 0), ("owner", 20, 0), ("owner", np.nan, 0), ("owner", 0.2, -1)]
)
def test_bad_splits_are_refused(photos, bad):
    with pytest.raises(InputError):
        splits.hold_out(photos, *bad)
