"""The stochastic differential equation dX = μ(X, t) dt + noise, with its initial law."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz.sde.equation.drift_table import TableDrift
from psdviz.sde.equation.formula import AXES, Formula, canonical_name
from psdviz.sde.equation.initial import Start, as_start
from psdviz.sde.equation.noise import Noise
from psdviz.sde.equation.terms import NoiseSum
from psdviz.sde.errors import InputError, blaming

Drift = str | Sequence[str] | Callable[[Array, float], Array]


class SDE:
    """The equation dX = μ(X, t) dt + noise, with the law that X starts from.

    `str(sde)` is the equation as it was understood, and `repr(sde)` the Python that builds it.

    Parameters
    ----------
    drift : str, list of str or callable
        μ: a formula in x, y, z and t, one such formula for each axis, or ``f(points (n, d), t) -> (n, d)``.
    noise : Brownian, Stable or another Noise
        The random force.
    initial : Normal, Point, Mixture, Law or frozen SciPy distribution
        The law of X at t = 0. SciPy's are for one dimension.
    parameters : mapping, optional
        Values for the other names in the formulas.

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
    ) -> None:
        if not isinstance(noise, Noise):
            raise InputError(f"noise must be Brownian(sigma) or Stable(alpha), not {noise!r:.60}.", "noise")
        initial = as_start(initial)
        self.noise, self.initial = noise, initial
        texts = [] if callable(drift) else _texts(drift)
        self.dim = len(texts) or initial.dim
        if self.dim > len(AXES):
            raise InputError(
                f"The equation has {self.dim} dimensions, above the limit of {len(AXES)}: the model grows "
                f"exponentially with them. An equation in at most {len(AXES)} dimensions would fit.",
                "drift",
            )
        self._parameters = _checked_parameters(parameters or {}, (*AXES[: self.dim], "t"))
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

    @property
    def parameters(self) -> Mapping[str, float]:
        return MappingProxyType(self._parameters)

    @property
    def all_formulas(self) -> list[Formula]:
        """Those of the drift and of the noise."""
        return [*self.formulas, *self.noise_terms.formulas]

    @property
    def is_readable(self) -> bool:
        """Whether the drift is known everywhere, and not only where it is called."""
        return bool(self.formulas) or isinstance(self.drift, TableDrift)

    @property
    def depends_on_time(self) -> bool:
        """Whether the drift may depend on t. A user's callable always may."""
        if self.formulas:
            return any("t" in formula.variables for formula in self.formulas)
        return not isinstance(self.drift, TableDrift)

    def drift_at(self, points: ArrayLike, t: float = 0.0) -> Array:
        """The drift μ.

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
        if self.formulas:
            return [formula(axes, t, sign) for formula in self.formulas]
        *coordinates, _ = np.broadcast_arrays(*axes, t)
        points = np.stack(coordinates, axis=-1)
        if np.size(t) > 1 and self.depends_on_time:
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
        name = "μ̂" if isinstance(self.drift, TableDrift) else "μ"
        drifts = [f"({formula.text})" for formula in self.formulas] or [f"{name}(X, t)"] * self.dim
        lines = [
            f"d{AXES[a].upper()} = {drift} dt{self.noise_terms.describe(a)}" for a, drift in enumerate(drifts)
        ]
        return "\n".join(lines) + self.noise_terms.remark()

    def __repr__(self) -> str:
        parameters = f", parameters={self._parameters}" if self._parameters else ""
        return f"SDE({self.drift!r}, {self.noise!r}, {self.initial!r}{parameters})"


def unsaved_drift(points: Array, t: float) -> Array:
    """Stands in for a callable drift in a solution that was loaded."""
    raise InputError(
        "The drift was a Python function, which a file cannot hold. Solve again with it.", "drift"
    )


def has_drift(sde: SDE) -> bool:
    return sde.drift is not unsaved_drift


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
