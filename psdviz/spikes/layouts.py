"""Arrangements of spikes with a chosen Fisher–Rao separation."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import brentq

from psdviz._core import checks
from psdviz._core.checks import Array, InputError, Seed, choice, generator, positive
from psdviz._core.lattice import lattice_points
from psdviz._core.messages import Term
from psdviz.spikes.measure import MAX_SPIKES, Spikes
from psdviz.spikes.operators.base import Operator, require_operator, scatter

EDGE_MARGIN = 0.05  # The share of each axis left free at either end, where a peak would be cut off.
TRIES = 400  # Random proposals for each spike.
CLUSTER_SPREAD = 1.3  # A cluster's gaps lie between 1 and this many separations.
ROUNDING = 1e-9

SIGNS: dict[str, Callable[[int, np.random.Generator], Array]] = {
    "alternating": lambda count, rng: (-1.0) ** np.arange(count),
    "positive": lambda count, rng: np.ones(count),
    "random": lambda count, rng: rng.choice([-1.0, 1.0], count),
    "phase": lambda count, rng: np.exp(2j * np.pi * rng.random(count)),
}


def layout(
    op: Operator,
    name: str = "even",
    *,
    count: int = 4,
    separation: float = 4.0,
    signs: str = "alternating",
    rng: Seed = None,
) -> Spikes:
    """Place spikes of modulus 1 at a chosen Fisher–Rao separation.

    Parameters
    ----------
    op : Operator
        Gives the domain and the distance.
    name : {"even", "pair", "cluster", "random"}, default "even"
        "even" is a row or lattice with a spacing of `separation`. "pair" has two spikes at that distance
        and the rest far away. "cluster" packs them irregularly, and "random" scatters them.
    count : int, default 4
        The number of spikes.
    separation : float, default 4
        No two spikes are nearer than this.
    signs : {"alternating", "positive", "random", "phase"}, default "alternating"
        The amplitudes. "random" draws ±1, and "phase" draws uniformly from the unit circle.
    rng : int or numpy.random.Generator, optional
        Draws the positions and signs that are random.

    Returns
    -------
    Spikes

    Raises
    ------
    ValueError
        If the spikes do not fit in the domain.

    Examples
    --------
    >>> from psdviz.spikes import Fejer, layout
    >>> op = Fejer(30)
    >>> spikes = layout(op, "even", count=3, separation=5)
    >>> spikes.amplitudes.tolist(), round(op.separation(spikes), 6)
    ([1.0, -1.0, 1.0], 5.0)
    """
    require_operator(op)
    place, draw_signs = LAYOUTS[choice("name", name, LAYOUTS)], SIGNS[choice("signs", signs, SIGNS)]
    count, separation = (
        checks.count("count", count, least=0, most=MAX_SPIKES),
        positive("separation", separation),
    )
    random = generator(rng)
    u = place(op, count, separation, random) if count else np.zeros((0, op.dim))
    apart = op.distances(u, u)[np.triu_indices(len(u), 1)]
    if len(u) < count or not _inside(op.box, u).all() or (apart < separation * (1 - ROUNDING)).any():
        sides = op.distances(op.box[None, :, 0], op.box[:, 0] + np.diag(np.ptp(op.box, axis=1)))[0]
        widths = " × ".join(f"{width:.3g}" for width in (sides if op.curved else np.ptp(op.box, axis=1)))
        raise InputError(
            [
                f"{count} spikes with a separation of {separation:g} do not fit ",
                Term(f"as {name!r}"),
                f" in a domain that is {widths} wide in Fisher–Rao distance.",
            ],
            "separation",
            ["use fewer spikes or a smaller separation"],
        )
    return Spikes(op.positions(u), draw_signs(count, random))


def kind_for(signs: str) -> str:
    """The amplitudes to look for. Positive spikes are sought among real ones, as in the paper."""
    return "complex" if choice("signs", signs, SIGNS) == "phase" else "real"


def _even(op: Operator, count: int, separation: float, rng: np.random.Generator) -> Array:
    if op.curved:
        return _row(op, count, separation)
    sides = np.ones(op.dim, int)
    while sides.prod() < count:
        sides[(np.diff(op.box).ravel() / sides).argmax()] += 1
    cells = lattice_points([np.arange(side) for side in sides[::-1]])[:count, ::-1].copy()
    if op.dim > 1:  # Every other row runs backwards, so that alternating signs make a chequerboard.
        cells[:, 0] = np.where(cells[:, 1] % 2, sides[0] - 1 - cells[:, 0], cells[:, 0])
    return _centred(op, separation * cells)


def _row(op: Operator, count: int, separation: float) -> Array:
    """Along the first axis. A curved space has no lattice."""
    along, room = np.eye(op.dim)[0], np.ptp(op.box[0])

    def placed(middle: Array) -> Array:
        def excess(step: float) -> float:
            return np.linalg.norm(op.offsets(middle + step * along, middle)).item() - separation

        step = brentq(excess, 0, room, xtol=1e-14, rtol=1e-14) if excess(room) > 0 else 2 * room
        return middle + step * np.outer(np.arange(count) - (count - 1) / 2, along)

    return _where_it_fits(op, placed)


def _pair(op: Operator, count: int, separation: float, rng: np.random.Generator) -> Array:
    u = _centred(op, separation * np.eye(2, op.dim, -1)[:count])
    proposals = scatter(_room(op), TRIES * op.dim, rng)
    clearance = op.distances(proposals, u).min(axis=1)
    while len(u) < count:
        u = np.r_[u, proposals[None, clearance.argmax()]]
        clearance = np.minimum(clearance, op.distances(proposals, u[-1:])[:, 0])
    return u


def _cluster(op: Operator, count: int, separation: float, rng: np.random.Generator) -> Array:
    flat = np.zeros((1, op.dim))
    while len(flat) < count:
        steps = rng.standard_normal((TRIES, op.dim))
        lengths = separation * rng.uniform(1, CLUSTER_SPREAD if len(flat) > 1 else 1, (TRIES, 1))
        parents = flat[np.argsort(-np.linalg.norm(flat, axis=1))[:20]]
        proposals = rng.choice(parents, TRIES) + lengths * steps / np.linalg.norm(
            steps, axis=1, keepdims=True
        )
        clear = np.linalg.norm(proposals[:, None] - flat, axis=2).min(axis=1) >= separation * (
            1 - ROUNDING / 2
        )
        flat = np.r_[flat, min(proposals[clear][:8], key=np.linalg.norm)[None]]
    return _centred(op, flat[np.argsort(flat[:, 0])])


def _random(op: Operator, count: int, separation: float, rng: np.random.Generator) -> Array:
    room = _room(op)
    if op.dim == 1:  # Draw on a line shortened by the gaps, then insert them: no draw is ever rejected.
        low, high = room[0]
        slack = high - low - separation * (count - 1 + op.periodic)
        return (low + slack * np.sort(rng.random(count)) + separation * np.arange(count))[:, None]
    u = np.zeros((0, op.dim))
    for _ in range(count):
        proposals = scatter(room, TRIES, rng)
        u = np.r_[u, proposals[op.distances(proposals, u).min(axis=1, initial=np.inf) >= separation][:1]]
    return u[np.argsort(u[:, 0])]


def _room(op: Operator) -> Array:
    return op.box if op.periodic else op.box + EDGE_MARGIN * np.diff(op.box) * [1, -1]


def _centred(op: Operator, flat: Array) -> Array:
    """A pattern about the domain's middle. On the half-plane its points can only move apart."""
    if op.curved:
        return _where_it_fits(op, lambda middle: op.travel(middle, flat - (flat.min(0) + flat.max(0)) / 2))
    u = flat @ op.unshear
    return u - (u.min(axis=0) + u.max(axis=0)) / 2 + op.box.mean(axis=1)


def _where_it_fits(op: Operator, placed: Callable[[Array], Array]) -> Array:
    """About the point nearest to the middle, along the last axis, that leaves all the spikes inside."""
    shifts = np.linspace(-0.5, 0.5, 21)[:, None] * np.eye(op.dim)[-1] * np.ptp(op.box[-1])
    trials = [placed(op.box.mean(axis=1) + shift) for shift in sorted(shifts, key=np.linalg.norm)]
    return next((u for u in trials if _inside(op.box, u).all()), trials[0])


def _inside(box: Array, u: Array) -> Array:
    return (u >= box[:, 0]) & (u <= box[:, 1])


LAYOUTS = {"even": _even, "pair": _pair, "cluster": _cluster, "random": _random}
