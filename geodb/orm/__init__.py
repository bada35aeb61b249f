"""SQLAlchemy and GeoAlchemy2 models of the tables and views that users read.

They describe the schema and do not create it: `geodb db upgrade` does that.
"""

from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar

import sqlalchemy as sa
from geoalchemy2 import Geometry, WKBElement
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship

from geodb.api.connection import connect
from geodb.store.client import ADD_POSTGIS_TO_PATH

_Key = Annotated[int, mapped_column(primary_key=True)]
_BigKey = Annotated[int, mapped_column(sa.BigInteger, primary_key=True)]
_Point = Annotated[WKBElement, mapped_column(Geometry("POINT", 4326))]
_Polygons = Annotated[WKBElement, mapped_column(Geometry("MULTIPOLYGON", 4326))]
_DEFAULT = sa.FetchedValue()


def engine(db: str | None = None, **options: Any) -> sa.Engine:
    """An engine for `db`, or GEODB_URL, or else the embedded server, which is started."""
    from psycopg.conninfo import conninfo_to_dict

    with connect(db) as client:
        where = conninfo_to_dict(client.url)
    arguments = {**where, "prepare_threshold": client.connection.prepare_threshold}
    made = sa.create_engine("postgresql+psycopg://", connect_args=arguments, **options)
    if client.postgis != "public":  # GeoAlchemy2 calls its functions without a schema.
        sa.event.listen(made, "begin", lambda begun: begun.exec_driver_sql(ADD_POSTGIS_TO_PATH))
    return made


class Base(DeclarativeBase):
    metadata = sa.MetaData(schema="geodb")
    type_annotation_map: ClassVar = {
        str: sa.Text,
        float: sa.Double,
        list[str]: ARRAY(sa.Text),
        dict[str, Any]: JSONB,
    }


class Photo(Base):
    """`geom` is the known location, never an estimate."""

    __tablename__ = "photo"

    id: Mapped[_BigKey]
    source: Mapped[str] = mapped_column(server_default=_DEFAULT)
    ref: Mapped[str | None]
    owner: Mapped[str | None]
    tags: Mapped[list[str] | None] = mapped_column(server_default=_DEFAULT)
    title: Mapped[str | None]
    caption: Mapped[str | None]
    taken: Mapped[datetime | None]
    url: Mapped[str | None]
    geom: Mapped[_Point | None]
    accuracy: Mapped[int | None] = mapped_column(sa.SmallInteger)
    accepted: Mapped[bool] = mapped_column(server_default=_DEFAULT)
    taken_precision: Mapped[timedelta | None]
    taken_offset: Mapped[timedelta | None]
    camera: Mapped[str | None]
    people: Mapped[list[str] | None]
    imported_geom: Mapped[bytes | None]

    estimate: Mapped["Estimate | None"] = relationship(viewonly=True)
    regions: Mapped[list["PhotoRegion"]] = relationship(viewonly=True, order_by="PhotoRegion.id")


class Estimate(Base):
    """A view. `geom` is None without evidence; `radius_m` holds the truth 9 times in 10."""

    __tablename__ = "estimate"

    photo_id: Mapped[_BigKey] = mapped_column(sa.ForeignKey(Photo.id))
    ref: Mapped[str | None]
    geom: Mapped[_Point | None]
    radius_m: Mapped[float | None] = mapped_column(sa.REAL)
    source: Mapped[str]
    title: Mapped[str | None]
    tags: Mapped[list[str] | None]
    url: Mapped[str | None]
    model_id: Mapped[int]
    located: Mapped[str]


class PhotoRegion(Base):
    """A view of each placed photo's four nested regions."""

    __tablename__ = "photo_region"

    id: Mapped[_BigKey]
    photo_id: Mapped[int] = mapped_column(sa.BigInteger, sa.ForeignKey(Photo.id))
    confidence: Mapped[float]
    geom: Mapped[_Polygons]
    ref: Mapped[str | None]
    title: Mapped[str | None]
    tags: Mapped[list[str] | None]
    url: Mapped[str | None]


class Place(Base):
    __tablename__ = "place"

    id: Mapped[_Key]
    name: Mapped[str]
    source: Mapped[str] = mapped_column(server_default=_DEFAULT)
    attributes: Mapped[dict[str, Any]] = mapped_column(server_default=_DEFAULT)
    geom: Mapped[_Polygons]


class Model(Base):
    """Without the columns that only scoring reads."""

    __tablename__ = "model"

    id: Mapped[_Key]
    method: Mapped[str]
    options: Mapped[dict[str, Any]]
    facts: Mapped[dict[str, Any]]
    areas: Mapped[int]
    trained_at: Mapped[datetime] = mapped_column(sa.DateTime(timezone=True))
    finished: Mapped[bool]
    format: Mapped[int] = mapped_column(sa.SmallInteger)


class Area(Base):
    """A model's hierarchy, depth-first: an area's subtree is `id` to `last_id`."""

    __tablename__ = "area"

    model_id: Mapped[_Key]
    id: Mapped[_Key]
    parent_id: Mapped[int | None]
    last_id: Mapped[int]
    voices: Mapped[float] = mapped_column(sa.REAL)
    level: Mapped[int] = mapped_column(sa.SmallInteger)
    name: Mapped[str | None]
    geom: Mapped[_Polygons]
    points: Mapped[WKBElement] = mapped_column(Geometry("MULTIPOINT", 4326))


class TermArea(Base):
    """A view of how many used a term in an area."""

    __tablename__ = "term_area"

    model_id: Mapped[_Key]
    term: Mapped[str] = mapped_column(primary_key=True)
    area_id: Mapped[_Key]
    count: Mapped[int]
