"""`psdviz sample`: from the command's options to a file of samples."""

import argparse
import sys
import warnings
from typing import BinaryIO

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array, ToleranceWarning
from psdviz._core.files import replacing
from psdviz._core.progress import Report, part, reporting
from psdviz._core.text import percent
from psdviz.cli.equation_flags import equation
from psdviz.psd.base import MAX_SAMPLES
from psdviz.sde import Solution, solve
from psdviz.sde.equation.formula import axis_names

ROWS_AT_ONCE = 100_000


def write_samples(options: argparse.Namespace) -> bool:
    """Whether the solve met its tolerance. The file is written either way."""
    suffix = checks.choice("The ending of --output", options.output.suffix.lower(), (".csv", ".npy"))
    count, rng = checks.count("--samples", options.samples, most=MAX_SAMPLES), checks.generator(options.seed)
    sde = equation(options)
    if options.exit_times and not sde.absorbs:
        raise ValueError("--exit-times needs a wall that absorbs. Give --absorbing too.")
    with replacing(options.output) as file, reporting(not options.quiet) as report:
        with warnings.catch_warnings(action="ignore", category=ToleranceWarning):
            solution = solve(sde, options.t_end, tol=options.tol, progress=part(report, 0, 0.7))
            law = solution.at(options.t_end)
        report(0.7, "Sampling")
        if options.exit_times:
            draws, names = _exits(solution, count, rng), ["t", "axis", "side"]
        else:
            draws, names = law.rvs(count, rng=rng), list(axis_names(sde.dim))
        _write(draws, names, file, suffix, part(report, 0.8, 1))
    doubt = "" if solution.converged else solution.message
    late = solution.converged and not options.exit_times and not law.converged
    if late:
        doubt = f"So few paths survive that the CDF error of their law is about {law.error_estimate:.1e}."
    if not options.quiet:
        what = "exit times" if options.exit_times else "samples"
        if sde.absorbs and not options.exit_times:
            what += f" of the {percent(float(solution.survival(options.t_end)))} that survive"
        print(f"{solution}\nWrote {count:,} {what} to {options.output}.", file=sys.stderr)
    if doubt and (options.quiet or late):
        print(f"psdviz: {doubt}", file=sys.stderr)
    return not doubt


def _exits(solution: Solution, count: int, rng: np.random.Generator) -> Array:
    """Rows of the time, the axis, and −1 or 1 for the low or the high wall. A survivor has ∞, NaN, NaN."""
    assert solution.exits is not None
    rows = np.full((count, 3), np.nan)
    rows[:, 0] = solution.exit_time().rvs(count, rng=rng)
    left = np.isfinite(rows[:, 0])
    fluxes = solution.exits.pdf(rows[left, 0]).reshape(-1, 2 * solution.sde.dim).cumsum(axis=1)
    axes, sides = np.divmod((fluxes >= (1 - rng.random((len(fluxes), 1))) * fluxes[:, -1:]).argmax(axis=1), 2)
    rows[left, 1:] = np.column_stack([axes, 2 * sides - 1])
    return rows


def _write(draws: Array, names: list[str], file: BinaryIO, suffix: str, report: Report) -> None:
    if suffix == ".npy":
        np.save(file, draws)
    else:
        import pandas as pd

        rows = draws.reshape(len(draws), -1)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            report(start / len(rows), "Writing")
            block = pd.DataFrame(rows[start : start + ROWS_AT_ONCE], columns=names)
            block.to_csv(file, header=not start, index=False)
    report(1, "Done")
