"""`psdviz sample`: from the command's options to a file of samples."""

import argparse
import sys
import warnings
from typing import Any, BinaryIO

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array, ToleranceWarning
from psdviz._core.files import replacing
from psdviz._core.progress import Report, part, reporting
from psdviz.psd.base import MAX_SAMPLES
from psdviz.sde import SDE, Brownian, Normal, Point, Stable, fit_drift, solve
from psdviz.sde.equation.formula import AXES

ROWS_AT_ONCE = 100_000


def write_samples(options: argparse.Namespace) -> bool:
    """Whether the solve met its tolerance. The file is written either way."""
    suffix = checks.choice("The ending of --output", options.output.suffix.lower(), (".csv", ".npy"))
    count, rng = checks.count("--samples", options.samples, most=MAX_SAMPLES), checks.generator(options.seed)
    sde = _equation(options)
    with replacing(options.output) as file, reporting(not options.quiet) as report:
        with warnings.catch_warnings(action="ignore", category=ToleranceWarning):
            solution = solve(sde, options.t_end, tol=options.tol, progress=part(report, 0, 0.7))
        report(0.7, "Sampling")
        draws = solution.at(options.t_end).rvs(count, rng=rng)
        _write(draws, file, suffix, part(report, 0.8, 1))
    if not options.quiet:
        print(f"{solution}\nWrote {count:,} samples to {options.output}.", file=sys.stderr)
    elif not solution.converged:
        print(f"psdviz: {solution.message}", file=sys.stderr)
    return solution.converged


def _equation(options: argparse.Namespace) -> SDE:
    if options.drift_table:
        from psdviz.tables import read_table

        table = read_table(options.drift_table)
        if len(table.numeric) != 2:
            raise ValueError(
                f"--drift-table needs two columns of numbers, x then drift, not {len(table.numeric)}."
            )
        drift, dim = fit_drift(*table.columns(table.numeric).T), 1
    else:
        drift, dim = options.drift, len(options.drift)
    if options.scale is not None and options.alpha is None:
        raise ValueError("--scale belongs to stable noise. Give --alpha too, or use --sigma.")
    noise: Any
    if options.alpha is not None:
        noise = Stable(options.alpha, scale=1 if options.scale is None else options.scale)
    else:
        noise = Brownian(_sigma(options.sigma, dim))
    start = _numbers("--start", options.start or "0", dim)
    initial = Point(start) if options.std is None else Normal(start, _numbers("--std", options.std, dim))
    parameters = {}
    for pair in options.parameter:
        name, _, value = pair.partition("=")
        (parameters[name.strip()],) = _numbers(f"--parameter {name}=", value, 1)
    return SDE(drift, noise, initial, parameters=parameters)


def _sigma(text: str, dim: int) -> Any:
    """Numbers, or else a formula."""
    if dim > 1 and "," in text:
        return _numbers("--sigma", text, dim)
    try:
        return float(text)
    except ValueError:
        return text


def _numbers(flag: str, text: str, dim: int) -> list[float]:
    """One number for each axis; a single one stands for all."""
    try:
        values = [float(part) for part in text.replace("−", "-").split(",")]
    except ValueError:
        values = []
    if len(values) not in (1, dim):
        wanted = "one number" if dim == 1 else f"one number, or {dim} with commas between"
        raise ValueError(f"{flag} needs {wanted}, not “{text}”. Write decimals with a point.")
    return values * (dim // len(values))


def _write(draws: Array, file: BinaryIO, suffix: str, report: Report) -> None:
    if suffix == ".npy":
        np.save(file, draws)
    else:
        import pandas as pd

        rows = draws.reshape(len(draws), -1)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            report(start / len(rows), "Writing")
            block = pd.DataFrame(rows[start : start + ROWS_AT_ONCE], columns=AXES[: rows.shape[1]])
            block.to_csv(file, header=not start, index=False)
    report(1, "Done")
