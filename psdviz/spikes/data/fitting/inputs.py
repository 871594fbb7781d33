"""Check the samples that a fit is given."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from psdviz._core.checks import Array, InputError, choice, count, gappy_array
from psdviz._core.messages import Term
from psdviz._core.times import Clock, read_times

LARGEST = 1e70
NOISES = ("gaussian", "poisson", "camera", "red")
# Times that were rounded on saving stray from an even grid by less than this many steps, from the lowest to
# the highest. A missing row makes it one step.
EVEN = 0.9
FLAT_TOP, MOST_SATURATED = 3, 0.3  # So many samples at the very highest value show a limit, up to this share.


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


def series(name: str, places: Any, y: Array, sigma: ArrayLike | None, noise: str | None, most: int) -> Series:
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


def deviations(y: Array, sigma: ArrayLike | None, noise: str | None) -> Array:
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
    if noise is not None and choice("noise", noise, NOISES) == "poisson":
        if sigma is not None:
            raise InputError(
                ["Poisson noise sets each count's error, so leave ", Term("sigma"), " out."], "sigma"
            )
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


def even_places(places: Array) -> Array | None:
    """The evenly spaced places of which these rising ones may be a rounded record, if there are any."""
    ranks = np.arange(len(places)) - (len(places) - 1) / 2
    step = ranks @ (places - places[0]) / (ranks @ ranks)
    even = places[0] + (np.mean(places - places[0]) + step * ranks)
    # The rows on either side of a missing one lie a step apart, less what the slope takes up.
    sudden = np.abs(np.diff(places) - np.median(np.diff(places))).max() > EVEN * step
    return even if np.ptp(places - even) < EVEN * step and not sudden else None


def saturated(y: Array) -> Array:
    """Which samples lie at a detector's limit. `y` is an image or an ordered record, with NaN gaps."""
    tops = y == np.nanmax(y)
    below = y[y < np.nanmax(y)]
    # Coarsely rounded values also repeat, but then the next value is as common.
    if (
        not FLAT_TOP * max((below == below.max(initial=-np.inf)).sum(), 1)
        <= tops.sum()
        <= MOST_SATURATED * y.size
    ):
        return np.zeros(y.shape, bool)
    return tops & (np.bincount(ndimage.label(tops)[0].ravel())[1:].max() > 1)
