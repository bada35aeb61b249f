import pytest
import sqlalchemy as sa
from geoalchemy2.shape import to_shape
from sqlalchemy.dialects import postgresql
from sqlalchemy.orm import Session

from geodb import orm
from tests.helpers import rows


@pytest.mark.parametrize("table", orm.Base.metadata.tables.values(), ids=str)
def test_a_model_matches_the_schema(reading, table):
    sql = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
             WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped"""
    real = {name: kind.lower() for name, kind in rows(reading, sql, table.fullname)}
    internal = {"model": ["uid", "enough", "weights"], "area": ["shape"]}.get(table.name, [])
    declared = {c.name: c.type.compile(postgresql.dialect()).lower() for c in table.columns}
    assert declared == {name: kind for name, kind in real.items() if name not in internal}


def test_a_photo_added_through_a_session_gets_an_estimate(trained_url):
    engine = orm.engine(trained_url, poolclass=sa.NullPool)
    with Session(engine) as session:
        photo = orm.Photo(ref="mine", tags=["tokyo", "japan"])
        session.add(photo)
        session.commit()
        assert photo.source == "default"
        assert to_shape(photo.estimate.geom).x == pytest.approx(139.7, abs=1)
        assert [region.confidence for region in photo.regions] == [0.5, 0.75, 0.9, 0.95]
