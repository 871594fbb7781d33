"""An equation without units, and its true laws."""

from dataclasses import dataclass

import numpy as np
import sympy

from psdviz import SDE, Brownian, Mixture, Normal, Point

# The shares of the horizon at which a solution is judged.
SHARES = np.array([0.05, 0.2, 0.5, 1.0])


@dataclass
class Case:
    """Formulas are in X, Y and S, which stand for x, y and t without units.

    `truths()` gives, for each of the `SHARES`, the law of each axis.
    """

    drift: list
    sigma: object
    start: list
    t_end: float
    truths: object
    length: float = 1.0
    clock: float = 1.0
    stratonovich: bool = False
    # Rows of a kind of wall, its side or sides with their formulas, and its axis.
    walls: tuple = ()

    def sde(self):
        def in_units(text, factor):
            for name, own, unit in zip("XYS", "xyt", (self.length, self.length, self.clock), strict=True):
                text = text.replace(name, f"({own}/{unit:g})")
            return f"{factor:.15g}*({text})"

        laws = [
            Normal(np.multiply(mean, self.length), np.multiply(std, self.length))
            if np.any(std)
            else Point(np.multiply(mean, self.length))
            for _, mean, std in self.start
        ]
        sigma = np.vectorize(in_units, otypes=[object])(self.sigma, self.length / np.sqrt(self.clock))
        walls = [
            kind(**{side: in_units(str(text), self.length) for side, text in sides.items()}, axis=axis)
            for kind, sides, axis in self.walls
        ]
        return SDE(
            [in_units(text, self.length / self.clock) for text in self.drift],
            Brownian(sigma.tolist(), stratonovich=self.stratonovich),
            Mixture([row[0] for row in self.start], laws) if len(laws) > 1 else laws[0],
            walls=walls,
        )


def function(text, name="X"):
    step = {"step": lambda x: (1 + sympy.sign(x)) / 2, "S": sympy.Symbol("S")}
    return sympy.lambdify(sympy.Symbol(name), sympy.sympify(text, locals=step))


def draws(rng):
    return (round(rng.uniform(*span), 3) for span in ((-1, 1), (0.3, 2), (0.5, 3)))
