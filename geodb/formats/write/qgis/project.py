"""A project that opens on the density of photos, and shows the regions of a selected one."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, indent, tostring

import pyproj

from geodb.belief.regions import CONFIDENCES
from geodb.formats.write.qgis import styles
from geodb.formats.write.qgis.styles import Rule, node

_MERCATOR = 3857
# Points would hide the density, so they wait for a country's scale; or a town's, if there are many.
_MANY_PHOTOS = 100_000
_COUNTRY_SCALE, _TOWN_SCALE = 25_000_000, 100_000
# XML cannot hold most of these, even escaped, and changes the rest.
_CONTROLS = re.compile("[\0-\x1f\ufffe\uffff]")


@dataclass(frozen=True)
class _Layer:
    table: str
    title: str
    key: str
    kind: str
    shown: bool = False
    subset: str = ""
    column: str = "geom"

    @property
    def id(self) -> str:
        # Saved layers whose names differ only in punctuation must not share an id.
        name = self.table.encode().hex() if self.table.startswith("saved_") else self.title
        return f"geodb_{name.replace('%', '')}".replace(" ", "_")


# A layer for each confidence has the photo as its key, which is the quickest way to its regions.
_REGIONS = [
    _Layer("photo_region", f"Regions at {c:.0%}", "photo_id", "MultiPolygon", False, subset)
    for c in CONFIDENCES
    for subset in [f"confidence = {c}"]
]
_PHOTOS = _Layer("photo_location", "Photos", "photo_id", "Point")
_ESTIMATES = _Layer("estimate", "Estimates", "photo_id", "Point", True)
_BELOW = [
    _Layer("vernacular_region", "Vernacular regions", "id", "MultiPolygon"),
    _Layer("area_layer", "Areas and their tags", "id", "MultiPolygon"),
    _Layer("place", "Places", "id", "MultiPolygon", True),
    _Layer("density", "Density", "id", "Polygon", True),
    _Layer("territory", "Outlines", "id", "MultiPolygon", True, column="outline"),
]


def write(
    address: Mapping[str, str], tables: Sequence[str], box: Sequence[float], photos: float
) -> bytes:
    """`address` holds libpq's settings, and `box` is the first view: west, south, east, north."""
    saved = [
        _Layer(table, _CONTROLS.sub(" ", table), "photo_id", "Point")
        for table in tables
        if table.startswith("saved_")
    ]
    layers = [*saved, _ESTIMATES, _PHOTOS, *_REGIONS, *_BELOW]
    tree = [
        node(
            "layer-tree-layer",
            id=layer.id,
            name=layer.title,
            expanded=int(layer.shown),
            checked="Qt::Checked" if layer.shown else "Qt::Unchecked",
        )
        for layer in layers
    ]
    root = node(
        "qgis",
        node("projectCrs", _crs(_MERCATOR)),
        node("layer-tree-group", *tree),
        node(
            "mapcanvas", _extent(box), node("destinationsrs", _crs(_MERCATOR)), name="theMapCanvas"
        ),
        node("projectlayers", *(_layer(layer, address, photos > _MANY_PHOTOS) for layer in layers)),
        node(
            "properties",
            node("SpatialRefSys", node("ProjectionsEnabled", text="1", type="int")),
            node("Gui", *_colour("Canvas", 214, 226, 234), *_colour("Selection", 0, 90, 200, 60)),
        ),
        version=styles.VERSION,
        projectname="geodb",
    )
    indent(root)
    return tostring(root, encoding="utf-8", xml_declaration=True)


def _layer(layer: _Layer, address: Mapping[str, str], crowded: bool) -> Element:
    rules = styles.rules(layer.table)
    if layer.kind == "Point":
        rules.insert(0, _selected_regions())
    return node(
        "maplayer",
        node("id", text=layer.id),
        node("datasource", text=_source(layer, address)),
        node("layername", text=layer.title),
        node("srs", _crs(4326)),
        node("provider", text="postgres"),
        *styles.parts(layer.table, rules),
        type="vector",
        geometry=layer.kind.removeprefix("Multi"),
        readOnly=1,
        labelsEnabled=1,
        hasScaleBasedVisibilityFlag=int(layer in (_PHOTOS, _ESTIMATES, *_REGIONS)),
        minScale=_TOWN_SCALE if crowded else _COUNTRY_SCALE,
        maxScale=0,
    )


def _selected_regions() -> Rule:
    generators = [
        styles.symbol_layer(
            "GeometryGenerator",
            drawn,
            SymbolType="Fill",
            geometryModifier=f"geometry(get_feature('{layer.id}', 'photo_id', \"photo_id\"))",
        )
        for layer, drawn in zip(_REGIONS, styles.region_fills(), strict=True)
    ][::-1]
    for number, generator in enumerate(generators):
        generator[1].set("name", f"@0@{number}")
    return Rule("Regions of the selected", "is_selected()", styles.symbol("marker", *generators))


def _source(layer: _Layer, address: Mapping[str, str]) -> str:
    settings = " ".join(f"{key}={_quoted(value)}" for key, value in address.items())
    return (
        f"{settings} key='{layer.key}' estimatedmetadata=true srid=4326 type={layer.kind} "
        f"checkPrimaryKeyUnicity='0' table={_table(layer.table)} ({layer.column}) "
        f"sql={layer.subset}"
    )


def _table(name: str) -> str:
    """A name that XML cannot hold is spelt in PostgreSQL's escapes, which only a query may use."""
    if _CONTROLS.search(name):
        spelt = "".join(f"\\+{ord(character):06X}" for character in name)
        return _quoted(f'(SELECT * FROM geodb.U&"{spelt}")', '"')
    return '"geodb".' + _quoted(name, '"')


def _quoted(text: str, quote: str = "'") -> str:
    return quote + text.replace("\\", "\\\\").replace(quote, f"\\{quote}") + quote


def _crs(code: int) -> Element:
    wkt = pyproj.CRS.from_epsg(code).to_wkt()
    return node("spatialrefsys", node("wkt", text=wkt), node("authid", text=f"EPSG:{code}"))


def _extent(box: Sequence[float]) -> Element:
    west, south, east, north = box
    to_map = pyproj.Transformer.from_crs(4326, _MERCATOR, always_xy=True).transform
    corners = (*to_map(west, max(south, -80)), *to_map(east, min(north, 80)))
    edges = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    return node("extent", *(node(name, text=str(value)) for name, value in edges))


def _colour(use: str, *values: int) -> list[Element]:
    channels = zip(("Red", "Green", "Blue", "Alpha"), values, strict=False)
    return [node(f"{use}Color{name}Part", text=str(value), type="int") for name, value in channels]
