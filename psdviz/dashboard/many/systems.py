"""Systems that can be written down for any dimension. Axes are counted from 1, as in their names."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class System:
    """`drifts(d)` has one free name. `start(d)` and `noise(d)` scale the centre and σ, axis by axis."""

    title: str
    formula: str
    remark: str
    drifts: Callable[[int], list[str]]
    start: Callable[[int], list[int]]
    start_help: str
    values: Mapping[str, Any] = field(default_factory=dict)
    noise: Callable[[int], list[int]] = lambda dim: [1] * dim
    parameter: str = "k"
    parameter_label: str = "Coupling k"
    parameter_span: tuple[float, float] = (0, 2)
    is_gradient: bool = True
    stride: int = 1  # the axes of one member


def _springs(axis: int, line: Sequence[int]) -> str:
    """The pull on `axis` of its neighbours in `line`."""
    place = line.index(axis)
    others = [line[other] for other in (place - 1, place + 1) if 0 <= other < len(line)]
    own = f"2*x{axis}" if len(others) == 2 else f"x{axis}"
    return f" + k*({' + '.join(f'x{other}' for other in others)} - {own})" if others else ""


def _wells(line: Sequence[int]) -> list[str]:
    return [f"x{i} - x{i}^3{_springs(i, line)}" for i in sorted(line)]


def _shuffled(dim: int) -> list[str]:
    return _wells([dim - place // 2 if place % 2 else 1 + place // 2 for place in range(dim)])


def _mean_field(dim: int) -> list[str]:
    total = "+".join(f"x{i}" for i in range(1, dim + 1))
    return [f"x{i} - x{i}^3 + k*(({total})/{dim} - x{i})" for i in range(1, dim + 1)]


def _oscillators(dim: int) -> list[str]:
    places = range(1, dim, 2)
    return [
        drift
        for i in places
        for drift in (f"x{i + 1}", f"-x{i} - 0.3*x{i}^3 - x{i + 1}{_springs(i, places)}")
    ]


def _lorenz(dim: int) -> list[str]:
    return [
        f"(x{(i + 1) % dim + 1} - x{(i - 2) % dim + 1})*x{(i - 1) % dim + 1} - x{i + 1} + F"
        for i in range(dim)
    ]


def _halves(dim: int) -> list[int]:
    return [-1 if 2 * axis < dim else 1 for axis in range(dim)]


def _first(dim: int) -> list[int]:
    return [1] + [0] * (dim - 1)


NOISE = "+\N{NO-BREAK SPACE}σ\N{NO-BREAK SPACE}dWᵢ"  # so that a narrow sidebar breaks the line before it
HALVES = "The first half of the axes start at minus this, and the others at this."
FIRST = "Where x1 starts. The other axes start at 0."

SYSTEMS = {
    "chain": System(
        "Chain of double wells",
        f"dXᵢ = (xᵢ − xᵢ³ + k (xᵢ₋₁ − 2xᵢ + xᵢ₊₁)) dt {NOISE}",
        "Each well is tied to its neighbours by a spring. The ends are free.",
        lambda dim: _wells(range(1, dim + 1)),
        _halves,
        HALVES,
    ),
    "shuffled": System(
        "The chain, shuffled",
        f"dXᵢ = (xᵢ − xᵢ³ + k Σⱼ (xⱼ − xᵢ)) dt {NOISE}",
        "The same chain, but its neighbours j are numbered far apart: 1, d, 2, d − 1, …. That costs rank.",
        _shuffled,
        _halves,
        HALVES,
        {"dim": 4},
    ),
    "mean-field": System(
        "Mean-field wells",
        f"dXᵢ = (xᵢ − xᵢ³ + k (x̄ − xᵢ)) dt {NOISE}",
        "Each well is drawn to x̄, the mean of them all.",
        _mean_field,
        lambda dim: [1] * dim,
        "Where every axis starts.",
        {"parameters": {"k": 1}},
    ),
    "oscillators": System(
        "Coupled oscillators",
        f"dQᵢ = vᵢ dt\ndVᵢ = (−qᵢ − 0.3qᵢ³ − vᵢ + k (qᵢ₋₁ − 2qᵢ + qᵢ₊₁)) dt {NOISE}",
        "A chain of d/2 Duffing oscillators. Odd axes are positions q, and even ones their speeds v.",
        _oscillators,
        _first,
        FIRST,
        {"dim": 4, "centre": 1.5, "t_end": 2, "axes": "1,2,3"},
        noise=lambda dim: [0, 1] * (dim // 2),
        is_gradient=False,
        stride=2,
    ),
    "lorenz-96": System(
        "Lorenz-96",
        f"dXᵢ = ((xᵢ₊₁ − xᵢ₋₂) xᵢ₋₁ − xᵢ + F) dt {NOISE}",
        "A ring of weather cells. Its rank grows fast with d and F: the chaos of F = 8 is out of reach.",
        _lorenz,
        _first,
        FIRST,
        {"dim": 4, "parameters": {"F": 1}, "sigma": 0.7, "t_end": 1},
        parameter="F",
        parameter_label="Forcing F",
        parameter_span=(0, 8),
        is_gradient=False,
    ),
}
