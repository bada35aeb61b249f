"""Line charts as inline SVG. `report.css` colours them, by the number of each series."""

from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from geodb.arrays.kernels import Array

COLOURS = 8

_LEFT, _RIGHT, _TOP, _BOTTOM = 44, 22, 24, 42
_MOST_VERTICES = 300
_PIXELS_PER_TICK = 50


class Axis(NamedTuple):
    """It runs from its first tick to its last."""

    title: str
    ticks: Sequence[float]
    spell: Callable[[float], str]
    log: bool = False

    def along(self, values: ArrayLike) -> Array:
        """From 0 to 1."""
        ends = np.array([self.ticks[0], self.ticks[-1]])
        scale = np.log if self.log else np.asarray
        low, high = scale(ends)
        return (scale(np.clip(values, *ends)) - low) / (high - low)


class Series(NamedTuple):
    """With `notes`, each point gets a dot that shows one. `spans` are error bars along y."""

    x: ArrayLike
    y: ArrayLike
    notes: Sequence[str] = ()
    spans: Sequence[tuple[float, float]] = ()


class Guide(NamedTuple):
    """A dashed line to compare with, or a shaded band."""

    x: ArrayLike
    y: ArrayLike
    band: bool = False


class _Frame(NamedTuple):
    x: Axis
    y: Axis
    width: int
    height: int

    def across(self, values: ArrayLike) -> Array:
        return _LEFT + self.x.along(values) * (self.width - _LEFT - _RIGHT)

    def down(self, values: ArrayLike) -> Array:
        return self.height - _BOTTOM - self.y.along(values) * (self.height - _TOP - _BOTTOM)

    def points(self, x: ArrayLike, y: ArrayLike) -> str:
        pixels = np.stack([self.across(x), self.down(y)], axis=1)
        pixels = pixels[~np.isnan(pixels).any(axis=1)]
        chosen = np.linspace(0, len(pixels) - 1, min(len(pixels), _MOST_VERTICES)).astype(int)
        return " ".join(f"{a:.1f},{b:.1f}" for a, b in pixels[chosen])


def shares(title: str, least: float = 0, steps: int = 4) -> Axis:
    return Axis(title, np.linspace(least, 1, steps + 1).tolist(), lambda share: f"{share:.0%}")


def decades(title: str, values: ArrayLike, spell: Callable[[float], str]) -> Axis:
    """The powers of ten that take in these values."""
    values = np.asarray(values, float)
    logs = np.log10(values[np.isfinite(values) & (values > 0)])
    low, high = (np.floor(logs.min()), np.ceil(logs.max())) if len(logs) else (0, 1)
    return Axis(title, (10 ** np.arange(low, max(high, low + 1) + 1.0)).tolist(), spell, log=True)


def chart(
    x: Axis, y: Axis, series: Sequence[Series], guides: Sequence[Guide], size: tuple[int, int]
) -> str:
    frame, name = _Frame(x, y, *size), escape(f"{y.title} against {x.title}")
    parts = [
        f'<svg class="chart" viewBox="0 0 {size[0]} {size[1]}" role="img" aria-label="{name}">'
    ]
    for guide in guides:
        kind = 'polygon class="band"' if guide.band else 'polyline class="guide"'
        parts.append(f'<{kind} points="{frame.points(guide.x, guide.y)}"/>')
    parts += _axes(frame)
    # The first series is drawn last, on top.
    for number, one in reversed(list(enumerate(series))):
        parts += [f'<g class="series s{number % COLOURS}">', *_marks(frame, one), "</g>"]
    return "".join([*parts, "</svg>"])


def _axes(frame: _Frame) -> Iterator[str]:
    x, y, width, height = frame
    right, bottom = width - _RIGHT, height - _BOTTOM
    for tick, at in zip(y.ticks, frame.down(y.ticks), strict=True):
        yield f'<path class="rule" d="M{_LEFT} {at:.1f}H{right}"/>'
        yield f'<text x="{_LEFT - 7}" y="{at + 4:.1f}" text-anchor="end">{y.spell(tick)}</text>'
    every = -(-(len(x.ticks) - 1) * (_PIXELS_PER_TICK if x.log else 1) // (right - _LEFT))
    for i, (tick, at) in enumerate(zip(x.ticks, frame.across(x.ticks), strict=True)):
        yield f'<path class="rule" d="M{at:.1f} {_TOP}V{bottom}"/>'
        if i % every == 0:
            label = x.spell(tick)
            yield f'<text x="{at:.1f}" y="{bottom + 16}" text-anchor="middle">{label}</text>'
    middle = (_LEFT + right) / 2
    yield f'<text class="axis" x="{middle}" y="{height - 5}" text-anchor="middle">{x.title}</text>'
    yield f'<text class="axis" x="4" y="11">{y.title}</text>'


def _marks(frame: _Frame, series: Series) -> Iterator[str]:
    yield f'<polyline points="{frame.points(series.x, series.y)}"/>'
    across, down = frame.across(series.x), frame.down(series.y)
    for i in np.flatnonzero(~np.isnan(across + down)).tolist() if series.notes else ():
        if series.spans:
            low, high = frame.down(series.spans[i])
            yield f'<path d="M{across[i]:.1f} {low:.1f}V{high:.1f}"/>'
        title = f"<title>{escape(series.notes[i])}</title>"
        yield f'<circle cx="{across[i]:.1f}" cy="{down[i]:.1f}" r="3.2">{title}</circle>'
