"""The terms of a fit, and which of their parameters are free, held or tied together."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array

OWN, HELD, SHARED = -1, -2, 0


@dataclass(frozen=True, eq=False)
class Terms:
    """`places` (k, p) are the parameters that shape each term, and `sizes` (k, c) those that multiply it.

    An entry of `ties` (k, p) is OWN, HELD, or a label from 0 up. The places of one column that share a label
    move together, each by its `gears` (k, p) times one step: so do one width for all peaks, and a tone's
    harmonics. A size keeps to the side of its term's entry of `signs` (k,), unless that is 0.
    """

    places: Array
    sizes: Array
    ties: Array
    gears: Array
    signs: Array

    @classmethod
    def at(
        cls, places: Array, ties: ArrayLike, *, sizes: int = 1, signs: ArrayLike = 0, gears: ArrayLike = 1.0
    ) -> "Terms":
        """With this many sizes each, all 0 until they are fitted."""
        shape = places.shape
        return cls(
            places,
            np.zeros((len(places), sizes)),
            np.full(shape, ties),
            np.full(shape, gears),
            np.full(len(places), signs),
        )

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, kept: Any) -> "Terms":
        return Terms(*(getattr(self, each.name)[kept] for each in fields(self)))

    def __add__(self, other: "Terms") -> "Terms":
        return Terms(
            *(np.concatenate([getattr(self, each.name), getattr(other, each.name)]) for each in fields(self))
        )

    def without(self, gone: Any) -> "Terms":
        return self[np.delete(np.arange(len(self)), gone)]

    def moved(self, steps: ArrayLike) -> "Terms":
        return replace(self, places=self.places + steps)

    def changed(self, where: Any, **values: ArrayLike) -> "Terms":
        """With these values in the `places`, `ties` or `gears` at the index `where`."""
        arrays = {name: getattr(self, name).copy() for name in values}
        for name, value in values.items():
            arrays[name][where] = value
        return replace(self, **arrays)

    @cached_property
    def links(self) -> Array:
        """How far each place follows each free parameter, shape (k, p, q). Those run column by column."""
        blocks = [self.link(column) for column in range(self.places.shape[1])]
        links, start = np.zeros((*self.places.shape, sum(block.shape[1] for block in blocks))), 0
        for column, block in enumerate(blocks):
            links[:, column, start : (start := start + block.shape[1])] = block
        return links

    def link(self, column: int) -> Array:
        """The same for one column, shape (k, its free parameters). The terms' own come first."""
        ties = self.ties[:, column]
        tied = (ties[:, None] == sorted(set(ties[ties >= 0].tolist()))) * self.gears[:, column, None]
        return np.concatenate([np.eye(len(self))[:, ties == OWN], tied], axis=1)
