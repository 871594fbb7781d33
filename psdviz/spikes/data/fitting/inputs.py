"""Check the samples that a fit is given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from psdviz._core.checks import Array, InputError, choice, count, gappy_array
from psdviz._core.times import Clock, read_times

LARGEST = 1e70
NOISES = ("gaussian", "poisson")
EVEN = 0.05  # Times may be this many steps off an even grid, as when a file rounds them.


class Series(NamedTuple):
    """The samples that have a time, a value and an error. `kept` marks them among all `times` given."""

    t: Array
    y: Array
    sigma: Array
    times: Array
    kept: Array
    clock: Clock

    @property
    def missing(self) -> int:
        return int((~self.kept).sum())


def series(name: str, places: Any, y: Array, sigma: ArrayLike | None, noise: str, most: int) -> Series:
    """The places or times are called `name`. `y` has NaN where it is missing."""
    times, clock = read_times(name, places)
    times, y = times.squeeze(), y.squeeze()
    if times.ndim != 1 or times.shape != y.shape:
        raise ValueError(
            f"{name} and y must be lists of one length, but have shapes {times.shape} and {y.shape}."
        )
    count(f"The length of {name}", len(times), least=0, most=most)
    errors = deviations(np.where(np.isnan(times), np.nan, y), sigma, noise)
    kept = ~np.isnan(errors)
    require_size(name, np.ptp(times[kept]) if kept.any() else 0)
    return Series(times[kept], y[kept], errors[kept], times, kept, clock)


def require_size(name: str, size: float) -> None:
    if size and not 1 / LARGEST < size < LARGEST:
        raise InputError(
            f"{name} is of size {size:.0e}, and the fit's squares of it would leave the range of "
            f"floating-point numbers. Change its unit to bring it between {1 / LARGEST:g} and {LARGEST:g}.",
            name,
        )


def deviations(y: Array, sigma: ArrayLike | None, noise: str = "gaussian") -> Array:
    """`sigma` in the shape of y, once both are known to suit the `noise`. It is NaN where either is."""
    errors = gappy_array("sigma", 1.0 if sigma is None else sigma).squeeze()
    if errors.shape not in ((), y.shape) or ((errors <= 0) & ~np.isnan(y)).any():
        raise InputError(
            f"sigma must be above 0: one number, or one for each of the {y.size:,} samples.", "sigma"
        )
    errors = np.where(np.isnan(y), np.nan, errors)
    if y.size and np.isnan(errors).all():
        raise InputError("Every sample is NaN or masked, in its value, place or error. Check the data.", "y")
    values = y[~np.isnan(errors)]
    require_size("y", np.abs(values).max(initial=0))
    require_size("sigma", np.nanmax(errors, initial=0))
    if choice("noise", noise, NOISES) == "poisson":
        if sigma is not None:
            raise InputError("Poisson noise sets each count's error, so leave sigma out.", "sigma")
        if values.min(initial=0) < 0:
            raise InputError(
                f"Poisson noise needs counts, but the values go down to {values.min():g}. Give the raw "
                "counts, with no background taken off, or use Gaussian noise.",
                "noise",
            )
    return errors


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
