"""Emitters in a photon-counting image: against photutils and the Cramér–Rao bound, and at 16× the pixels."""

import time
import warnings

import numpy as np
from photutils.detection import DAOStarFinder
from photutils.psf import CircularGaussianSigmaPRF, IterativePSFPhotometry, SourceGrouper
from scipy import optimize, special, stats
from scipy.spatial.distance import cdist

from benchmarks.table import Row, peak_megabytes
from psdviz import spikes
from psdviz._core.threads import one_blas_thread

WIDTH, BACKGROUND = 1.3, 20.0
TURNS = 3  # The two take turns, since the machine's speed drifts.
NEAR = 0.5  # An emitter counts as found if it is placed within this many pixels.


def frame(size, count, seed=0):
    """The image, and its emitters' places and photons. A fifth of them are in pairs two widths apart."""
    rng, places = np.random.default_rng(seed), np.zeros((0, 2))
    while len(places) < count:
        place, turn = rng.uniform(8, size - 9, (1, 2)), rng.uniform(0, 2 * np.pi)
        if cdist(place, places).min(initial=np.inf) > 7:
            twin = place + 2 * WIDTH * np.array([np.cos(turn), np.sin(turn)])
            places = np.r_[places, place, twin[: int(len(places) < count // 5)]]
    photons = rng.uniform(2000, 4000, len(places))
    across, down = (shares(size, column)[0] for column in places.T)
    return rng.poisson((down * photons) @ across.T + BACKGROUND), places, photons


def shares(size, centres):
    """Each emitter's share in each row or column of pixels, and its derivative in the centre."""
    edges = (np.arange(size + 1)[:, None] - 0.5 - centres) / WIDTH
    return np.diff(special.ndtr(edges), axis=0), -np.diff(stats.norm.pdf(edges), axis=0) / WIDTH


def cramer_rao(size, places, photons):
    """The least variance of each coordinate, with every place and brightness and the background unknown."""
    (across, sideways), (down, upwards) = (shares(size, column) for column in places.T)
    mean = (down * photons) @ across.T + BACKGROUND
    rows = np.c_[down * photons, upwards * photons, down, np.ones(size)]
    columns = np.c_[sideways, across, across, np.ones(size)]
    information = sum(
        np.outer(row, row) * ((columns.T / level) @ columns) for row, level in zip(rows, mean, strict=True)
    )
    return np.diag(np.linalg.inv(information))[: places.size].reshape(2, -1).T


def photutils(image):
    """It is told the background and the width."""
    finder = DAOStarFinder(5 * np.sqrt(BACKGROUND), 2.355 * WIDTH)
    photometry = IterativePSFPhotometry(
        CircularGaussianSigmaPRF(sigma=WIDTH),
        (7, 7),
        finder,
        grouper=SourceGrouper(5 * WIDTH),
        aperture_radius=3,
        mode="all",
    )
    with one_blas_thread, warnings.catch_warnings(action="ignore"):
        table = photometry(image - BACKGROUND, error=np.sqrt(np.maximum(image, 1)))
    return np.c_[table["x_fit"], table["y_fit"]]


def ours(image):
    return spikes.fit_peaks(image, width=WIDTH, noise="poisson").positions


def timed(locate, image):
    started = time.process_time()
    return locate(image), time.process_time() - started


def misses(found, places):
    """The errors of the emitters that were found, and which those are."""
    distances = np.nan_to_num(cdist(places, found), nan=1.0)
    true, match = optimize.linear_sum_assignment(np.minimum(distances, 2 * NEAR))
    near = distances[true, match] < NEAR
    return found[match[near]] - places[true[near]], true[near]


def rows():
    for locate in (ours, photutils):
        locate(frame(64, 20)[0])
    image, places, photons = frame(256, 300)
    turns = [(timed(ours, image), timed(photutils, image)) for _ in range(TURNS)]
    (found, _), (theirs, _) = turns[0]
    seconds, baseline = np.median([[each[1] for each in turn] for turn in turns], axis=0)
    errors, which = misses(found, places)
    bound = np.sqrt(cramer_rao(len(image), places, photons)[which].mean())
    error = np.sqrt((errors**2).mean())
    yield Row(
        "300 emitters in 256 × 256 pixels",
        seconds,
        "photutils, iterative PSF photometry",
        baseline,
        "5×; more found; 1.2× the bound",
        f"{len(errors)} right among {len(found)} found, against {len(misses(theirs, places)[0])} among "
        f"{len(theirs)}; error {error:.4f} pixels, {error / bound:.2f}× the Cramér–Rao bound",
    )
    large, places, _ = frame(1024, 4800)
    found, longer = timed(ours, large)
    memory = [peak_megabytes(lambda each=each: ours(each)) for each in (large, image)]
    yield Row(
        "4,800 emitters in 1024 × 1024 pixels",
        longer,
        "a sixteenth of it",
        timed(ours, image)[1],
        "at most 25× slower",
        f"{len(misses(found, places)[0]):,} right among {len(found):,} found; "
        f"peak memory {memory[0]:.0f} MB against {memory[1]:.0f} MB",
    )
