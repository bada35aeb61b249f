"""How each layer is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, tostring

from geodb.belief.regions import CONFIDENCES

VERSION = "3.22.0"
# The scale of zoom 0 on a screen of 96 pixels an inch.
WORLD_SCALE = 591_657_528

_HEAT = ["255,237,160", "254,204,92", "253,141,60", "240,59,32", "189,0,38", "103,0,52"]
_BLUES = ["8,69,148", "33,113,181", "66,146,198", "126,184,218"]
_RADII_M = [1000, 10_000, 100_000]
_BELIEFS = [0.95, 0.75, 0.5]


@dataclass(frozen=True)
class Rule:
    label: str
    filter: str
    symbol: Element
    zoom: int | None = None


def node(tag: str, *children: Element, text: str | None = None, **attributes: object) -> Element:
    made = Element(tag, {key: str(value) for key, value in attributes.items()})
    made.text = text
    made.extend(children)
    return made


def symbol(kind: str, *layers: Element) -> Element:
    return node("symbol", *layers, type=kind, name="0", alpha=1, clip_to_extent=1)


def symbol_layer(kind: str, *children: Element, **options: object) -> Element:
    listed = [node("Option", name=key, type="QString", value=v) for key, v in options.items()]
    return node("layer", node("Option", *listed, type="Map"), *children, **{"class": kind})


def fill(colour: str, outline: str, width_mm: float = 0.2) -> Element:
    drawn = symbol_layer("SimpleFill", color=colour, outline_color=outline, outline_width=width_mm)
    return symbol("fill", drawn)


def dot(colour: str, size_mm: float = 1.8) -> Element:
    drawn = symbol_layer(
        "SimpleMarker", name="circle", color=colour, size=size_mm, outline_color="255,255,255,200"
    )
    return symbol("marker", drawn)


def region_fills() -> list[Element]:
    shades = zip(_BLUES, [110, 80, 55, 35], strict=True)
    return [fill(f"{colour},{alpha}", f"{colour},220") for colour, alpha in shades]


def rules(layer: str) -> list[Rule]:
    """Later rules are drawn over earlier ones."""
    match layer:
        case "density":
            return _density()
        case "photo_region" | "vernacular_region":
            graded = zip(CONFIDENCES, region_fills(), strict=True)
            return [Rule(f"{c:.0%}", f'"confidence" = {c}', drawn) for c, drawn in graded][::-1]
        case "area_layer":
            # Rules that suit the scale become a WHERE clause, so other levels are never fetched.
            drawn = ("118,42,131,18", "118,42,131,200")
            suits = '"from_zoom" <= {0} AND "to_zoom" >= {0}'
            return [Rule(f"Zoom {z}", suits.format(z), fill(*drawn), z) for z in range(20)]
        case "place":
            return [Rule("Place", "", fill("0,0,0,0", "60,60,60,255", 0.3))]
        case "territory":
            return [Rule("Land", "", fill("246,244,238,255", "190,186,176,255", 0.15))]
        case "estimate":
            return _by_radius()
        case "photo_location":
            known = Rule("Known", "\"located\" = 'known'", dot("70,70,70,150", 1.1))
            return [known, *_by_radius()]
    return _graded("belief", _BELIEFS, [f"Belief {b} or more" for b in _BELIEFS] + ["Less"])


def parts(layer: str, listed: Sequence[Rule]) -> list[Element]:
    """The elements that a style file and a project's layer have in common."""
    written = []
    for number, rule in enumerate(listed):
        rule.symbol.set("name", str(number))
        for drawn in rule.symbol.findall("layer"):
            drawn.set("pass", str(number))
        key = f"{{00000000-0000-0000-0000-{number + 1:012}}}"
        written.append(node("rule", key=key, label=rule.label, filter=rule.filter, symbol=number))
        if rule.zoom is not None:
            largest = WORLD_SCALE / 2 ** (rule.zoom - 0.5) * (rule.zoom > 0)
            smallest = WORLD_SCALE / 2 ** (rule.zoom + 0.5) * (rule is not listed[-1])
            written[-1].set("scalemaxdenom", str(round(largest)))
            written[-1].set("scalemindenom", str(round(smallest)))
    symbols = node("symbols", *(rule.symbol for rule in listed))
    renderer = node("renderer-v2", node("rules", *written), symbols, type="RuleRenderer")
    if layer != "area_layer":
        return [renderer]
    halo = node("text-buffer", bufferDraw=1, bufferSize=0.8, bufferColor="255,255,255,255")
    first = "array_to_string(array_slice(string_to_array(tags, ', '), 0, 1), ', ')"
    text = node(
        "text-style", halo, fieldName=first, isExpression=1, fontSize=8, textColor="90,20,105,255"
    )
    settings = node("settings", text, node("placement", placement=0), node("rendering"))
    return [renderer, node("labeling", settings, type="simple")]


def qml(layer: str) -> str:
    style = node("qgis", *parts(layer, rules(layer)), version=VERSION, labelsEnabled=1)
    return tostring(style, encoding="unicode")


def _density() -> list[Rule]:
    """Counted for each square centimetre of the map, so that one legend suits every scale."""
    per_cm2, listed = '"per_km2" * (@map_scale / 100000) ^ 2', []
    for power, colour in enumerate(_HEAT):
        below = f" AND {per_cm2} < {10 ** (power + 1)}" * (colour != _HEAT[-1])
        # The outline keeps a crowded cell in sight when it is smaller than a pixel.
        outline = f"{colour},{255 * (power >= 3)}"
        drawn = fill(f"{colour},{110 + 25 * power}", outline, 0.5 * max(power - 2, 0))
        listed.append(
            Rule(f"{10**power:,} a cm² of map", f"{per_cm2} >= {10**power}{below}", drawn)
        )
    return listed


def _by_radius() -> list[Rule]:
    labels = [f"Estimated, within {metres // 1000} km" for metres in _RADII_M]
    return _graded("radius_m", _RADII_M, [*labels, "Estimated, less closely"])


def _graded(column: str, bounds: Sequence[float], labels: Sequence[str]) -> list[Rule]:
    """Dots in four shades. `bounds` run from the surest photos to the least sure."""
    passes, fails = ("<=", ">") if bounds[0] < bounds[1] else (">=", "<")
    listed = []
    for grade, (label, colour) in enumerate(zip(labels, _BLUES, strict=True)):
        tests = [f'"{column}" {passes} {bound}' for bound in bounds[grade : grade + 1]]
        tests += [f'"{column}" {fails} {bound}' for bound in bounds[:grade][-1:]]
        listed.append(Rule(label, " AND ".join(tests), dot(f"{colour},255")))
    return listed[::-1]
