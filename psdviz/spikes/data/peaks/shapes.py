"""The shapes that a peak can have. A new one is a density of width 1, named in `LINES` or `SPOTS`.

A peak's places are its position, the log of its width, and then the shape's `extras`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from scipy import special

from psdviz._core.checks import Array
from psdviz.spikes.operators.profiles import HALF_MAXIMUM, Analytic, Measured, SpreadFunction

ROOT_TAU = np.sqrt(2 * np.pi)
OUTLINE = np.sinh(np.linspace(-5.5, 5.5, 601))  # Where a line's top and half heights are sought, in widths.
FLANKS = (
    1.0,
    1.6,
    2.2,
    -1.0,
    -1.6,
    -2.2,
)  # Where a flexible shape can bend, in arsinh of the offset in widths.
NODES = np.sinh(np.linspace(-12, 12, 481))  # And the rule that gives its area.
NODE_WEIGHTS = 0.05 * np.hypot(1, NODES)
TABLE_FLOOR = 1e-4  # The share of its height at which a shape's table may fade out.
TABLE_STEP, TABLE_REACH = 1 / 6, (36.0, 12.0)  # Of a shape's table for the BLASSO, in widths.


def _itself(value: Array, width: Array) -> Array:
    return value


class Extra(NamedTuple):
    """A parameter of a shape. The table has it under this `name`, if any, as `shown(value, width)`."""

    name: str
    start: float
    low: float
    high: float
    shown: Callable[[Array, Array], Array] = _itself


class Shape(ABC):
    """It is negligible beyond `reach` widths. Choosing it has a `price`, besides that of its extras."""

    name: str
    dim: int
    extras: tuple[Extra, ...] = ()
    reach: float
    price = 0.0

    @abstractmethod
    def values(self, coordinates: Sequence[Array], places: Array) -> Array:
        """Peaks of area 1 at these coordinates, which broadcast to a shape S: shape (k, *S)."""

    def on_grid(self, axes: Sequence[Array], places: Array) -> Array:
        """Shape (k, n), row by row."""
        coordinates = axes if self.dim == 1 else (axes[0][None], axes[1][:, None])
        return self.values(coordinates, places).reshape(len(places), np.prod([len(axis) for axis in axes]))

    def profile(self, place: Array) -> SpreadFunction:
        """For the BLASSO: the peak at this one place, wherever it is moved."""
        width = np.exp(place[self.dim])
        step = width * TABLE_STEP if self.dim == 1 else 1.0
        line = self.values(
            [OUTLINE, 0 * OUTLINE][: self.dim], np.r_[np.zeros(self.dim + 1), place[self.dim + 1 :]][None]
        )[0]
        reach = (
            min(np.abs(OUTLINE[line > TABLE_FLOOR * line.max()]).max() / 0.6, TABLE_REACH[self.dim - 1])
            * width
        )
        offsets = step * np.arange(-(count := int(np.ceil(reach / step))), count + 1)
        table = self.on_grid([centre + offsets for centre in place[: self.dim]], place[None])
        # A table that ended in a jump would spoil the bound on the third derivative.
        taper = special.ndtr((0.7 * reach - np.abs(offsets)) / (0.06 * reach))
        tapers = reduce(np.multiply.outer, [taper] * self.dim)
        return Measured(table.reshape(tapers.shape) * tapers, np.full(self.dim, step))

    def outline(self, places: Array) -> tuple[Array, Array, Array]:
        """Along the first axis: each top's offset from its position, its height, and the FWHM."""
        unit = np.concatenate([np.zeros((len(places), self.dim + 1)), places[:, self.dim + 1 :]], axis=1)
        values, rows = self.values([OUTLINE, 0 * OUTLINE][: self.dim], unit), np.arange(len(places))
        top = values.argmax(axis=1).clip(1, len(OUTLINE) - 2)
        before, at, after = (values[rows, top + step] for step in (-1, 0, 1))
        shift = (before - after) / (2 * (before - 2 * at + after))
        height = at - (before - after) * shift / 4
        # The share of each step that lies above half the height.
        low, high = np.minimum(values[:, 1:], values[:, :-1]), np.maximum(values[:, 1:], values[:, :-1])
        above = ((high - height[:, None] / 2) / (high - low + 1e-200)).clip(0, 1)
        widths = np.exp(places[:, self.dim])
        apex = np.interp(top + shift, np.arange(len(OUTLINE)), OUTLINE)
        return widths * apex, height / widths**self.dim, widths * (above @ np.diff(OUTLINE))

    def _parts(self, coordinates: Sequence[Array], places: Array) -> tuple[list[Array], Array, Array]:
        """The offsets in widths, the widths and the extras, each ready to broadcast."""
        columns = places.T.reshape(places.shape[::-1] + (1,) * coordinates[0].ndim)
        widths = np.exp(columns[self.dim])
        return (
            [(axis - at) / widths for axis, at in zip(coordinates, columns, strict=False)],
            widths,
            columns[self.dim + 1 :],
        )


@dataclass(frozen=True)
class LineShape(Shape):
    """`density(z, *extras)` has an area of 1."""

    name: str
    density: Callable[..., Array]
    reach: float
    extras: tuple[Extra, ...] = ()
    price: float = 0.0
    dim = 1

    def values(self, coordinates: Sequence[Array], places: Array) -> Array:
        (z,), widths, extras = self._parts(coordinates, places)
        values = self.density(z, *extras)
        values /= widths
        return values

    def profile(self, place: Array) -> SpreadFunction:
        return super().profile(place) if self.extras else Analytic(self.name, np.exp(place[1:]))


def _gaussian(z: Array) -> Array:
    return np.exp(np.maximum(-0.5 * z * z, -100)) / ROOT_TAU  # Subnormal numbers are slow.


def _lorentzian(z: Array) -> Array:
    return 1 / np.pi / (1 + z * z)


def _voigt(z: Array, wings: Array) -> Array:
    """The Lorentzian's half-width is sinh(wings). Far out, the Faddeeva function's series is much faster."""
    half = np.sinh(wings)
    square, inverse = half * half, 1 / (z * z + (half * half + 1e-30))
    share = square * inverse
    values = (
        half / np.pi * inverse * (1 + inverse * (3 - 4 * share + inverse * (15 - share * (60 - 48 * share))))
    )
    near = np.abs(z) < 16  # Beyond, the next term is under 1e-5 of the wing.
    values[near] = special.voigt_profile(z[near], 1.0, np.broadcast_to(half, z.shape)[near])
    return values


def _pseudo_voigt(z: Array, share: Array) -> Array:
    """A Gaussian, and this `share` of a Lorentzian that is as wide at half its height."""
    half = HALF_MAXIMUM / 2
    return (1 - share) * _gaussian(z) + share / half * _lorentzian(z / half)


def _tailed(z: Array, log_tail: Array) -> Array:
    """A Gaussian convolved with an exponential."""
    rate = np.exp(-log_tail)
    values = np.where(z > rate, rate * np.exp((rate * (rate / 2 - z)).clip(-100, 0)), 0.0)
    near = (z > -9) & (z < rate + 7)
    z, rate = z[near], np.broadcast_to(rate, near.shape)[near]
    values[near] = rate / 2 * np.exp(-0.5 * z * z) * special.erfcx((rate - z) / np.sqrt(2))
    return values


def _fronting(z: Array, log_tail: Array) -> Array:
    return _tailed(-z, log_tail)


def _flexible(z: Array, wings: Array, skew: Array, *bends: Array) -> Array:
    """Pearson's type IV, of exponent 1/wings, with its flanks bent. At 0 it has a Gaussian's top."""
    slant = skew / np.sqrt(wings)
    scale = np.sqrt(2 / wings / (1 + slant**2))

    def curve(z: Array) -> Array:
        u = z / scale + slant
        logs = (2 * slant * (np.arctan(u) - np.arctan(slant)) - np.log1p(u * u) + np.log1p(slant**2)) / wings
        return np.exp(np.maximum(logs + _bent(z, bends, FLANKS), -100))

    return curve(z) / (curve(NODES) @ NODE_WEIGHTS).reshape(wings.shape)


def _bent(z: Array, bends: tuple[Array, ...], places: tuple[float, ...]) -> Array:
    """A sum of smooth bumps on the flanks, which is flat at the top. `places` are in arsinh z."""
    turns = np.arcsinh(z)
    bumps = (
        bend * np.exp(np.maximum(-3 * (turns - place) ** 2, -40))
        for bend, place in zip(bends, places, strict=True)
    )
    return reduce(np.add, bumps) * (turns**4 / (0.2 + turns**4))


def _times_sinh(value: Array, width: Array) -> Array:
    return np.sinh(value) * width


def _times_exp(value: Array, width: Array) -> Array:
    return np.exp(value) * width


def _inverse(value: Array, width: Array) -> Array:
    return 1 / value


_TAIL = Extra("tail", -0.3, -1.5, 3.0, _times_exp)
_WINGS, _BEND = Extra("exponent", 0.3, 0.02, 1.1, _inverse), Extra("", 0, -0.7, 0.7)
LINES = (
    LineShape("gaussian", _gaussian, 7),
    LineShape("lorentzian", _lorentzian, 300, price=4),
    LineShape("voigt", _voigt, 600, (Extra("Lorentzian width", 0.3, 0, 3, _times_sinh),)),
    LineShape("pseudo-voigt", _pseudo_voigt, 300, (Extra("Lorentzian share", 0.4, 0, 1),), price=6),
    LineShape("tailed", _tailed, 150, (_TAIL,)),
    LineShape("fronting", _fronting, 150, (_TAIL,)),
    LineShape("flexible", _flexible, 300, (_WINGS, Extra("skew", 0, -1, 1), *[_BEND] * len(FLANKS)), price=8),
)


@dataclass(frozen=True)
class Pixelated(Shape):
    """A product of one line along each axis, integrated over each pixel by the line's `cumulative`."""

    name: str
    cumulative: Callable[[Array], Array]
    reach: float
    dim = 2

    def values(self, coordinates: Sequence[Array], places: Array) -> Array:
        offsets, widths, _ = self._parts(coordinates, places)
        along, down = (
            self.cumulative(0.5 / widths - np.abs(z)) - self.cumulative(-0.5 / widths - np.abs(z))
            for z in offsets
        )
        return along * down

    def profile(self, place: Array) -> SpreadFunction:
        return Analytic(self.name, np.exp(place[[2, 2]]), np.ones(2))


def _normal(z: Array) -> Array:
    return special.ndtr(np.maximum(z, -12))


def _cauchy(z: Array) -> Array:
    return np.arctan(z) / np.pi


_OVAL = (Extra("stretch along x", 0, -0.7, 0.7), Extra("stretch along the diagonal", 0, -0.7, 0.7))


@dataclass(frozen=True)
class Spot(Shape):
    """`density(r², *extras)` at each pixel's centre. If it is `oval`, two last extras stretch it.

    Its width is the geometric mean over its axes. `blur` is a variance that the pixels add to it.
    """

    name: str
    density: Callable[..., Array]
    reach: float
    extras: tuple[Extra, ...]
    oval: bool = False
    blur: float = 0.0
    dim = 2

    def values(self, coordinates: Sequence[Array], places: Array) -> Array:
        (x, y), widths, extras = self._parts(coordinates, places)
        if not self.oval:
            return self.density(x * x + y * y, *extras) / widths**2
        *own, along, diagonal = extras
        trace = np.sqrt(1 + 4 * along**2 + 4 * diagonal**2) + self.blur / widths**2
        area = trace**2 - 4 * (along**2 + diagonal**2)
        squares = (trace - 2 * along) / area * x * x + (trace + 2 * along) / area * y * y
        return self.density(np.abs(squares - 4 * diagonal / area * x * y), *own) / (widths**2 * np.sqrt(area))


def _round_gaussian(squares: Array) -> Array:
    return np.exp(np.maximum(-0.5 * squares, -100)) / (2 * np.pi)


def _moffat(squares: Array, wings: Array) -> Array:
    """Of exponent β = 1/wings, and as wide at half its height as a Gaussian of width 1."""
    steepness = (2**wings - 1) / (HALF_MAXIMUM / 2) ** 2
    return np.exp(np.log1p(steepness * squares) / -wings) * ((1 / wings - 1) * steepness / np.pi)


def _flexible_spot(squares: Array, wings: Array, *bends: Array) -> Array:
    def curve(squares: Array) -> Array:
        return _moffat(squares, wings) * np.exp(_bent(np.sqrt(squares), bends, FLANKS[:3]))

    return curve(squares) / (curve(NODES**2) @ (np.pi * np.abs(NODES) * NODE_WEIGHTS)).reshape(wings.shape)


_BETA = (Extra("β", 0.05, 0.02, 0.8, _inverse),)
SPOTS = (
    Pixelated("gaussian", _normal, 7),
    Spot("gaussian", _round_gaussian, 12, _OVAL, oval=True, blur=1 / 12),
    Spot("moffat", _moffat, 60, _BETA),
    Spot("moffat", _moffat, 60, _BETA + _OVAL, oval=True),
    Spot("flexible", _flexible_spot, 60, (*_BETA, *[_BEND] * 3, *_OVAL), oval=True),
)
ON_REQUEST = (Pixelated("lorentzian", _cauchy, 300),)  # No optics give it, so it is never chosen.


class MeasuredShape(Shape):
    """A measured shape. Its width is held."""

    name = "measured"

    def __init__(self, measured: Measured) -> None:
        self.measured, self.dim = measured, len(measured.widths)
        self.width = float(measured.widths.mean())
        self.reach = float(measured.reach.max()) / self.width

    def values(self, coordinates: Sequence[Array], places: Array) -> Array:
        offsets, widths, _ = self._parts(coordinates, places)
        factors = [self.measured.factors(axis, z * self.width, 0)[0] for axis, z in enumerate(offsets)]
        products = (reduce(np.multiply, each) for each in zip(*factors, strict=True))
        return reduce(np.add, products) * (self.width / widths) ** self.dim

    def profile(self, place: Array) -> SpreadFunction:
        return self.measured


def named(dim: int, name: str | None) -> tuple[Shape, ...]:
    """The shapes of this name, or all that can be chosen. The plainest comes first."""
    if name is None:
        return LINES if dim == 1 else SPOTS
    return tuple(shape for shape in (*LINES, *SPOTS, *ON_REQUEST) if (shape.dim, shape.name) == (dim, name))


def names_for(dim: int) -> list[str]:
    return list(dict.fromkeys(shape.name for shape in (*LINES, *SPOTS, *ON_REQUEST) if shape.dim == dim))


@lru_cache(maxsize=256)
def unit_outline(shape: Shape, extras: tuple[float, ...]) -> tuple[float, float]:
    """At the width 1: how far the top lies from the position, and the full width at half the height."""
    apex, _, full = shape.outline(np.array([[0.0] * (shape.dim + 1) + list(extras)]))
    return float(apex[0]), float(full[0])
