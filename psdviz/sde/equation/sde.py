"""The stochastic differential equation dX = μ(X, t) dt + noise, with its initial law."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz._core.messages import plain
from psdviz.sde.equation.drift_table import TableDrift
from psdviz.sde.equation.ends import Absorbed
from psdviz.sde.equation.formula import AXES, GRID_AXES, Formula, axis_names, canonical_name
from psdviz.sde.equation.initial import Start, as_start
from psdviz.sde.equation.noise import Noise
from psdviz.sde.equation.terms import Diffusion, NoiseSum
from psdviz.sde.equation.walls import Wall, as_walls, boundaries, described
from psdviz.sde.errors import InputError, blaming

Drift = str | Sequence[str] | Callable[[Array, float], Array]


class SDE:
    """The equation dX = μ(X, t) dt + noise, with the law that X starts from.

    `str(sde)` is the equation as it was understood, and `repr(sde)` the Python that builds it.

    Parameters
    ----------
    drift : str, list of str or callable
        μ: a formula in the axes and t, one such formula for each axis, or ``f(points (n, d), t) -> (n, d)``.
        The axes are x, y and z, or x1, x2 and so on.
    noise : Brownian, Stable, Jumps, Resetting, or a sum of them
        The random force.
    initial : Normal, Point, Mixture, Law or frozen SciPy distribution
        The law of X at t = 0. SciPy's are for one dimension.
    parameters : mapping, optional
        Values for the other names in the formulas.
    walls : list of Absorbing, Reflecting or Periodic, optional
        The start is conditioned on being inside them, or wrapped round a circle.

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal
    >>> print(SDE("-a*x", Brownian(0.5), Normal(1, 0.2), parameters={"a": 2}))  # doctest: +ELLIPSIS
    dX = (...) dt + 0.5 dW
    """

    def __init__(
        self,
        drift: Drift,
        noise: Noise,
        initial: Start | Any,
        *,
        parameters: Mapping[str, float] | None = None,
        walls: Sequence[Wall] | None = None,
    ) -> None:
        if not isinstance(noise, Noise):
            raise InputError(f"noise must be one such as Brownian(sigma), not {noise!r:.60}.", "noise")
        initial = as_start(initial)
        self.noise, self.initial = noise, initial
        texts = [] if callable(drift) else _texts(drift)
        self.dim = len(texts) or initial.dim
        if self.dim > len(AXES):
            raise InputError(
                f"The equation has {self.dim} dimensions, above the limit of {len(AXES)}.",
                "drift",
            )
        self._parameters = _checked_parameters(parameters or {}, (*AXES[: min(self.dim, GRID_AXES)], "t"))
        self.drift: Any = drift if callable(drift) else texts[0] if self.dim == 1 else texts
        self.formulas = [Formula(text, self.dim, self._parameters, "drift") for text in texts]
        if initial.dim != self.dim:
            raise InputError(
                f"initial has dimension {initial.dim}, but the drift has dimension {self.dim}. "
                "Give one drift and one coordinate per axis.",
                "initial",
            )
        if isinstance(drift, TableDrift) and self.dim > 1:
            raise InputError("A drift from a table has one dimension, but initial has more.", "initial")
        self.noise_terms = NoiseSum(noise.terms(self.dim, self._parameters))
        self.walls = as_walls(walls)
        self.boundaries = boundaries(self.walls, self.dim, self._parameters)

    @property
    def absorbs(self) -> bool:
        """Whether it has an absorbing wall."""
        return any(isinstance(wall.end, Absorbed) for wall in self.boundaries.values())

    @property
    def has_potential(self) -> bool:
        """Whether it is a diffusion on a line, so that ∫ drift / diffusion decides where it rests."""
        noise = self.noise_terms
        return self.dim == 1 and noise.takes_only((Diffusion,)) and bool(noise.diffusion([np.ones(1)], 0.0))

    @property
    def parameters(self) -> Mapping[str, float]:
        return MappingProxyType(self._parameters)

    @property
    def all_formulas(self) -> list[Formula]:
        """Those of the drift, of the noise, and of the walls' speeds."""
        speeds = [wall.position.derivative("t") for wall in self.boundaries.values() if wall.moves]
        return [*self.formulas, *self.noise_terms.formulas, *speeds]

    @property
    def is_readable(self) -> bool:
        """Whether the drift is known everywhere, and not only where it is called."""
        return bool(self.formulas) or isinstance(self.drift, TableDrift)

    @property
    def depends_on_time(self) -> bool:
        """Whether the equation may depend on t. With a user's callable it always may."""
        return not self.is_readable or any("t" in formula.variables for formula in self.all_formulas)

    def with_parameters(self, **values: float) -> "SDE":
        """The same equation with these parameters changed. Its formulas are not parsed again.

        Parameters
        ----------
        **values
            The new values, by name.
        """
        return SDE(
            self.drift, self.noise, self.initial, parameters=self._parameters | values, walls=self.walls
        )

    def drift_at(self, points: ArrayLike, t: float = 0.0) -> Array:
        """The drift μ, as Itô reads it: Stratonovich noise adds its own part.

        Parameters
        ----------
        points : array_like, shape (n, d)
            Where to evaluate it.
        t : float, optional
            The time.

        Returns
        -------
        ndarray, shape (n, d)
        """
        axes = checks.points("points", points, self.dim).T
        return np.column_stack(np.broadcast_arrays(axes[0], *self.drift_on(axes, checks.number("t", t)))[1:])

    def drift_on(self, axes: Any, t: Any, sign: Callable[[Array], Array] = np.sign) -> list[Any]:
        """μ's components on a grid, without the checks of `drift_at`.

        Parameters
        ----------
        axes : sequence of ndarray
            Coordinates that broadcast together.
        t : float or ndarray
            A time, or times along the first axis.
        sign : callable, optional
            What stands for the sign function in a formula.

        Returns
        -------
        list
            One array or number for each axis.
        """
        stated = [formula(axes, t, sign) for formula in self.formulas] or self._called_on(axes, t)
        added = self.noise_terms.drift(axes, t)
        return [part + added[axis] if axis in added else part for axis, part in enumerate(stated)]

    def _called_on(self, axes: Any, t: Any) -> list[Any]:
        *coordinates, _ = np.broadcast_arrays(*axes, t)
        points = np.stack(coordinates, axis=-1)
        if np.size(t) > 1 and not self.is_readable:
            values = np.stack(
                [self._called(block, time) for block, time in zip(points, np.ravel(t), strict=True)]
            )
        else:
            values = self._called(points, np.ravel(t)[0])
        return list(np.moveaxis(values, -1, 0))

    def _called(self, points: Array, t: float) -> Array:
        rows = points.reshape(-1, self.dim)
        with np.errstate(all="ignore"):
            values = checks.real_array("The drift's result", self.drift(rows.copy(), float(t)))
        if values.shape != rows.shape and not (self.dim == 1 and values.shape == (len(rows),)):
            raise InputError(
                f"drift must return shape {rows.shape}, like its points, not {values.shape}.", "drift"
            )
        return values.reshape(points.shape)

    def __str__(self) -> str:
        return plain(self._in_words())

    def _in_words(self) -> str:
        name = "μ̂" if isinstance(self.drift, TableDrift) else "μ"
        drifts = [f"({formula.text})" for formula in self.formulas] or [f"{name}(X, t)"] * self.dim
        lines = [
            f"d{axis_names(self.dim)[a].upper()} = {drift} dt{self.noise_terms.describe(a)}"
            for a, drift in enumerate(drifts)
        ]
        return "\n".join(lines) + self.noise_terms.remark() + described(self.boundaries)

    def __repr__(self) -> str:
        parameters = f", parameters={self._parameters}" if self._parameters else ""
        walls = f", walls={list(self.walls)}" if self.walls else ""
        return f"SDE({self.drift!r}, {self.noise!r}, {self.initial!r}{parameters}{walls})"


def unsaved_drift(points: Array, t: float) -> Array:
    """Stands in for a callable drift in a solution that was loaded."""
    raise InputError(
        "The drift was a Python function, which a file cannot hold. Solve again with it.", "drift"
    )


def guessed_share(sde: SDE, x: Array, masses: Array) -> float:
    """Of laws (k, n) at points on a line, the share for which the drift is not known."""
    return sde.drift.guessed(x, masses) if isinstance(sde.drift, TableDrift) else 0.0


def has_drift(sde: SDE) -> bool:
    return sde.drift is not unsaved_drift


def changes_in_time(sde: SDE) -> bool:
    """A callable, which cannot be read, is tried at many times."""
    if sde.is_readable or any("t" in formula.variables for formula in sde.all_formulas):
        return sde.depends_on_time
    points = sde.initial.rvs(16, rng=0)
    points = points + (np.abs(points).max() or 1.0) * np.linspace(-0.1, 0.1, points.size).reshape(
        points.shape
    )
    drifts = [sde.drift_at(points, t) for t in np.geomspace(1e-6, 1e6, 200)]
    return not all(np.array_equal(drift, drifts[0], equal_nan=True) for drift in drifts)


def require_equation(sde: object) -> None:
    if not isinstance(sde, SDE):
        raise ValueError(f"sde must be an SDE(drift, noise, initial), not {sde!r:.60}.")


def _texts(drift: Any) -> list[str]:
    parts = list(drift) if isinstance(drift, list | tuple | np.ndarray) else [drift]
    if not parts or not all(isinstance(part, str | Real) for part in parts):
        raise InputError(
            f"drift must be a formula, a list of formulas or a callable, not {drift!r:.60}.", "drift"
        )
    return [str(part) for part in parts]


def _checked_parameters(parameters: Mapping[str, float], variables: Sequence[str]) -> dict[str, float]:
    with blaming("parameters"):
        if not isinstance(parameters, Mapping) or not all(isinstance(name, str) for name in parameters):
            raise ValueError('parameters must map names to numbers, as in {"a": 1}.')
        checked = {
            canonical_name(name): checks.number(f"Parameter {name}", v) for name, v in parameters.items()
        }
        for name in variables:
            if name in checked:
                raise ValueError(f"{name} is a variable, so it cannot be a parameter. Use another name.")
    return checked
