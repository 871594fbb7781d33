"""Check the samples that a fit is given."""

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, choice, count, finite_array

LARGEST = 1e70
NOISES = ("gaussian", "poisson")
EVEN = 0.05  # Times may be this many steps off an even grid, as when a file rounds them.


def paired(name: str, places: ArrayLike, y: Array, most: int) -> tuple[Array, Array]:
    """Copies of the places or times, which are called `name`, and of y, both of shape (n,)."""
    places, y = finite_array(name, places).squeeze(), y.squeeze()
    if places.ndim != 1 or places.shape != y.shape:
        raise ValueError(
            f"{name} and y must be lists of one length, but have shapes {places.shape} and {y.shape}."
        )
    count(f"The length of {name}", len(places), least=0, most=most)
    require_size(name, np.ptp(places) if len(places) else 0)
    return places.copy(), y.copy()


def require_size(name: str, size: float) -> None:
    if size and not 1 / LARGEST < size < LARGEST:
        raise InputError(
            f"{name} is of size {size:.0e}, and the fit's squares of it would leave the range of "
            f"floating-point numbers. Change its unit to bring it between {1 / LARGEST:g} and {LARGEST:g}.",
            name,
        )


def deviations(y: Array, sigma: ArrayLike | None, noise: str = "gaussian") -> Array:
    """`sigma` in the shape of y, once both are known to suit the `noise`."""
    require_size("y", np.abs(y).max())
    if choice("noise", noise, NOISES) == "poisson":
        if sigma is not None:
            raise InputError("Poisson noise sets each count's error, so leave sigma out.", "sigma")
        if y.min() < 0:
            raise InputError(
                f"Poisson noise needs counts, but the values go down to {y.min():g}. Give the raw counts, "
                "with no background taken off, or use Gaussian noise.",
                "noise",
            )
    errors = finite_array("sigma", 1.0 if sigma is None else sigma).squeeze()
    if errors.shape not in ((), y.shape) or (errors <= 0).any():
        raise InputError(
            f"sigma must be above 0: one number, or one for each of the {y.size:,} samples.", "sigma"
        )
    require_size("sigma", errors.max())
    return np.full(y.shape, errors)


def term_count(value: int | None, most: int, room: int) -> int | None:
    """`room` is the number of terms that the samples can determine."""
    if value is None:
        return None
    if (terms := count("count", value, most=most)) > room:
        raise InputError(
            f"count is {terms}, but these samples can determine at most {max(room, 0)}. Ask for fewer.",
            "count",
        )
    return terms


def even_step(places: Array) -> float | None:
    """The step between these rising places, if they are evenly spaced."""
    even, step = np.linspace(places[0], places[-1], len(places), retstep=True)
    return float(step) if np.abs(places - even).max() <= EVEN * step else None
