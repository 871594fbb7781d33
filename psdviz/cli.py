"""The `psdviz` command: serve the dashboard, or draw samples without a browser."""

import argparse
import gc
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

BAD_INPUT, MISSED_TOLERANCE, INTERRUPTED = 2, 3, 130
ROWS_AT_ONCE = 100_000


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(_attach_values(sys.argv[1:] if arguments is None else arguments))
    try:
        return _sample(options) if options.command == "sample" else _serve(options)
    except (ValueError, OSError) as error:
        print(f"psdviz: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="psdviz", description="Serve the psdviz dashboard.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=version("psdviz"))
    parser.add_argument("--port", type=int, default=5006, help="default 5006; 0 takes any free port")
    parser.add_argument(
        "--address", default="localhost", help="default localhost; 0.0.0.0 serves the network"
    )
    parser.add_argument(
        "--allow-origin",
        action="append",
        default=[],
        metavar="HOST:PORT",
        help="a name that visitors reach it by",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")

    sample = parser.add_subparsers(dest="command").add_parser(
        "sample",
        help="solve an SDE and write i.i.d. samples to a file",
        description="Solve an SDE and write i.i.d. samples. Commas separate the numbers of several axes.",
        epilog=f"Exit status: 0, {BAD_INPUT} for bad input, {MISSED_TOLERANCE} if the samples were written "
        "but the tolerance was missed.",
        allow_abbrev=False,
    )
    drift = sample.add_mutually_exclusive_group(required=True)
    drift.add_argument("--drift", action="append", metavar="FORMULA", help="once for each axis")
    drift.add_argument(
        "--drift-table", type=Path, metavar="FILE", help="a CSV or TSV with the columns x and drift"
    )
    sample.add_argument(
        "--parameter", action="append", default=[], metavar="NAME=VALUE", help="once for each"
    )
    noise = sample.add_mutually_exclusive_group()
    noise.add_argument(
        "--sigma", default="1", help="Brownian noise: numbers, or in 1-D a formula in x (default 1)"
    )
    noise.add_argument("--alpha", type=float, help="α-stable noise instead, 1 ≤ α ≤ 2")
    sample.add_argument("--scale", type=float, help="of the stable noise (default 1)")
    sample.add_argument("--start", metavar="X", help="the starting point, or the mean with --std (default 0)")
    sample.add_argument("--std", help="start from a normal law with this standard deviation")
    sample.add_argument("--t-end", type=float, required=True, metavar="T", help="the time of the samples")
    sample.add_argument("--tol", type=float, default=1e-3, help="the largest CDF error (default 1e-3)")
    sample.add_argument("-n", "--samples", type=float, default=10_000, metavar="N", help="default 10000")
    sample.add_argument("--seed", type=int, help="for repeatable samples")
    sample.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="a .csv or .npy file"
    )
    sample.add_argument("--quiet", action="store_true", help="no progress bar and no summary")
    return parser


def _attach_values(arguments: Sequence[str]) -> list[str]:
    """Most drifts begin with a minus, which argparse would read as a flag."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in ("--drift", "--sigma", "--start"):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _serve(options: argparse.Namespace) -> int:
    # What the imports create lives for good, so collecting it only costs time, now and in every later pause.
    gc.disable()
    from psdviz.dashboard import SDELab, serve  # noqa: F401

    gc.freeze()
    gc.enable()

    if not 0 <= options.port < 2**16:
        raise ValueError(f"--port must be between 0 and 65535, not {options.port}.")
    try:
        serve(
            port=options.port,
            address=options.address,
            show=not options.no_browser,
            allow_origins=options.allow_origin,
        )
    except OSError as error:
        raise OSError(f"Cannot serve on {options.address}:{options.port} ({error}). Try --port 0.") from None
    return 0


def _sample(options: argparse.Namespace) -> int:
    from psdviz import ToleranceWarning, solve
    from psdviz._core import checks
    from psdviz._core.files import replacing
    from psdviz._core.progress import part, reporting
    from psdviz.psd.model import MAX_SAMPLES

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
    return 0 if solution.converged else MISSED_TOLERANCE


def _equation(options: argparse.Namespace) -> Any:
    from psdviz import SDE, Brownian, Normal, Point, Stable, fit_drift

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
        noise = Brownian(
            _numbers("--sigma", options.sigma, dim) if dim > 1 and "," in options.sigma else options.sigma
        )
    start = _numbers("--start", options.start or "0", dim)
    initial = Point(start) if options.std is None else Normal(start, _numbers("--std", options.std, dim))
    parameters = {}
    for pair in options.parameter:
        name, _, value = pair.partition("=")
        (parameters[name.strip()],) = _numbers(f"--parameter {name}=", value, 1)
    return SDE(drift, noise, initial, parameters=parameters)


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


def _write(draws: Any, file: BinaryIO, suffix: str, report: Any) -> None:
    import numpy as np

    if suffix == ".npy":
        np.save(file, draws)
    else:
        import pandas as pd

        rows = draws.reshape(len(draws), -1)
        for start in range(0, len(rows), ROWS_AT_ONCE):
            report(start / len(rows), "Writing")
            block = pd.DataFrame(rows[start : start + ROWS_AT_ONCE], columns=list("xyz"[: rows.shape[1]]))
            block.to_csv(file, header=not start, index=False)
    report(1, "Done")
