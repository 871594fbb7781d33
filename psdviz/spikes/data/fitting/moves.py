"""Which terms to add, to split and to drop, as far as the linearised fit foresees."""

from typing import NamedTuple

import numpy as np

from psdviz._core.checks import Array
from psdviz.spikes.data.fitting.refit import Estimate, errors, significance
from psdviz.spikes.data.fitting.terms import Terms

# A move joins a round if it gains this share of what the best one does. Less may only mend that one's shape.
SHARE = 0.05
NEW = 1e-11  # The least share of an atom's square that the fit cannot mimic, for it to be more than rounding.


class Move(NamedTuple):
    """The terms that are `born`, in place of the `parent` if any, and the deviance that they `gain`."""

    born: Terms
    parent: int | None = None
    gain: float = 0.0


def applied(terms: Terms, moves: list[Move]) -> Terms:
    return sum(
        (move.born for move in moves),
        terms.without([move.parent for move in moves if move.parent is not None]),
    )


def _unexplained(estimate: Estimate, rows: Array) -> Array:
    """Blocks (m, c, n) of rows, whitened, scaled to a norm of 1, and less what the fit can mimic."""
    flat = estimate.whiten(rows.reshape(-1, rows.shape[2]))
    norms = np.sqrt(np.einsum("rn,rn->r", flat, flat)) + 1e-150
    flat /= norms[:, None]
    flat -= (flat @ estimate.jacobian.T) @ estimate.span.T @ estimate.span @ estimate.jacobian
    return flat.reshape(rows.shape)


def gains(estimate: Estimate, rows: Array) -> Array:
    """The deviance that each block (m, c, n) of further linear unknowns would gain on its own."""
    blocks = _unexplained(estimate, rows)
    return _gains(blocks @ blocks.mT, blocks @ estimate.white)


def _gains(grams: Array, pulls: Array) -> Array:
    solved = np.linalg.solve(grams + NEW * np.eye(pulls.shape[1]), pulls[..., None])[..., 0]
    return (solved * pulls).sum(axis=1)


def best_moves(
    estimate: Estimate, variance: float, share: float, polishing: bool, together: bool = True
) -> list[Move]:
    """Those that gain this `share` of their price against noise of this `variance`, the best first.

    If they are to be made `together`, each is judged once those before it are made.
    """
    model, terms = estimate.model, estimate.terms
    families = [(model.proposals(estimate, polishing),), *(model.halves(estimate) if len(terms) else ())]
    moves, blocks, bars, width = list[Move](), [], [], 2 * terms.sizes.shape[1]
    for family in filter(lambda family: len(family[0]), families):
        atoms = [model.atoms(each.places.clip(*model.limits.T)) for each in family]
        rows = _unexplained(estimate, np.concatenate(atoms, axis=1))
        pulls, first = rows @ estimate.white, family[0]
        prices, samples = model.prices(family[-1]), estimate.noise.samples
        # Among few samples no gain is many times the dispersion, and what counts is the share that is left.
        bar = np.minimum(
            variance * prices, -np.expm1(-prices / samples) * (estimate.deviance + estimate.noise.floor)
        )
        if polishing:
            bar = bar * np.maximum(model.loudness(estimate, first.places), 1)
        hopeful = _gains(rows @ rows.mT, pulls) > share * bar
        for index in np.flatnonzero(hopeful & ((pulls[:, 0] * first.signs >= 0) | (len(family) > 1))):
            born = [each[index : index + 1] for each in family]
            moves.append(Move(sum(born[1:], born[0]), int(index) if len(family) > 1 else None))
            blocks.append(rows[index])
            bars.append(bar[index])
    if not moves:
        return []
    # Every block gets as many rows, by pointing the spare ones at a row of zeros.
    rows, ends = (
        np.concatenate([*blocks, np.zeros((1, len(model.y)))]),
        np.cumsum([len(block) for block in blocks]),
    )
    slots = np.array(
        [
            [*range(end - len(block), end), *[-1] * width][:width]
            for end, block in zip(ends, blocks, strict=True)
        ]
    )
    return _selected(moves, rows @ rows.T, rows @ estimate.white, slots, np.array(bars), share, together)


def _selected(
    moves: list[Move], gram: Array, pull: Array, slots: Array, bars: Array, share: float, together: bool
) -> list[Move]:
    """Forward selection among blocks of rows with this Gram matrix and these products with the residuals."""
    parents = np.array(
        [-1 - index if move.parent is None else move.parent for index, move in enumerate(moves)]
    )
    signs = np.array([move.born.signs[0] * (move.parent is None) for move in moves])
    chosen, waiting, least = list[Move](), np.ones(len(moves), bool), 0.0
    while True:
        gained = _gains(gram[slots[:, :, None], slots[:, None]], pull[slots])
        able = waiting & (gained > np.maximum(share * bars, least)) & (pull[slots[:, 0]] * signs >= 0)
        if not able.any():
            return chosen
        best = np.where(able, gained - bars, -np.inf).argmax()
        chosen.append(moves[best]._replace(gain=gained[best]))
        waiting &= parents != parents[best]
        if together:
            own, least = slots[best], least or SHARE * gained[best]
            solved = np.linalg.solve(gram[own][:, own] + NEW * np.eye(len(own)), gram[own])
            gram, pull = gram - gram[:, own] @ solved, pull - pull[own] @ solved


def weakest(estimate: Estimate, bars: Array, most: int) -> list[int]:
    """Up to `most` terms, each with less evidence than its bar once those before it are gone."""
    sizes, spread = estimate.terms.sizes, estimate.split(estimate.root)[1]
    gone: list[int] = []
    while len(gone) < most:
        ratios = significance(sizes, spread) / bars
        ratios[gone] = np.inf
        if not ratios.min() < 1:
            break
        gone.append(int(ratios.argmin()))
        for part in range(sizes.shape[1]):
            size, along = sizes[gone[-1], part], spread[gone[-1], part]
            if (error := errors(along)) > 0:
                follows = spread @ (along / error)
                sizes, spread = sizes - follows * size / error, spread - follows[..., None] * (along / error)
    return gone


def dropped(estimate: Estimate, gone: list[int]) -> Terms:
    """The other terms, each moved some way towards where it would take over from these."""
    terms, (places, sizes, _) = estimate.terms, estimate.split(np.nan_to_num(estimate.root))
    rows = sizes[gone].reshape(-1, sizes.shape[2])
    norms = errors(rows) + 1e-300
    change = np.linalg.lstsq(rows / norms[:, None], -terms.sizes[gone].ravel() / norms, rcond=1e-10)[0]
    steps = np.delete(places @ change, gone, axis=0)
    kept = terms.without(gone)
    return kept.moved(steps / np.abs(steps / estimate.model.units(kept.places)).max(initial=1))
