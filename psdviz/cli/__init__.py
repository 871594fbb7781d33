"""The `psdviz` command: serve the dashboard, or draw samples without a browser."""

import argparse
import gc
import io
import sys
import threading
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

BAD_INPUT, MISSED_TOLERANCE, INTERRUPTED = 2, 3, 130
WALL_FLAGS = {"--absorbing": "-1,1 or ,1-0.3t", "--reflecting": "0, or y=0,", "--periodic": "0,2pi"}


def main(arguments: Sequence[str] | None = None) -> int:
    # Windows gives redirected output an encoding that has no α and no −.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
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
        help="a name that visitors reach it by; for HTTPS the port is 443",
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
    sample.add_argument(
        "--sigma",
        help="Brownian noise: a number or a formula, one for each axis, or a matrix with ; between its rows "
        "(default 1, or none with --alpha)",
    )
    sample.add_argument("--stratonovich", action="store_true", help="read --sigma as Stratonovich does")
    sample.add_argument("--alpha", type=float, help="α-stable noise, 1 ≤ α ≤ 2")
    sample.add_argument("--scale", type=float, help="of the stable noise (default 1)")
    sample.add_argument("--start", metavar="X", help="the starting point, or the mean with --std (default 0)")
    sample.add_argument("--std", help="start from a normal law with this standard deviation")
    for wall, example in WALL_FLAGS.items():
        sample.add_argument(
            wall, action="append", default=[], metavar="[AXIS=]LOW,HIGH", help=f"walls, as in {example}"
        )
    sample.add_argument("--t-end", type=float, required=True, metavar="T", help="the time of the samples")
    sample.add_argument("--tol", type=float, default=1e-3, help="the largest CDF error (default 1e-3)")
    sample.add_argument("-n", "--samples", type=float, default=10_000, metavar="N", help="default 10000")
    sample.add_argument("--seed", type=int, help="for repeatable samples")
    sample.add_argument(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="a .csv or .npy file"
    )
    sample.add_argument(
        "--exit-times", action="store_true", help="write when paths meet an absorbing wall, and which"
    )
    sample.add_argument("--quiet", action="store_true", help="no progress bar and no summary")
    return parser


def _attach_values(arguments: Sequence[str]) -> list[str]:
    """Most drifts begin with a minus, which argparse would read as a flag."""
    joined: list[str] = []
    for argument in arguments:
        if joined and joined[-1] in ("--drift", "--sigma", "--start", *WALL_FLAGS):
            joined[-1] += f"={argument}"
        else:
            joined.append(argument)
    return joined


def _serve(options: argparse.Namespace) -> int:
    if not 0 <= options.port < 2**16:
        raise ValueError(f"--port must be between 0 and 65535, not {options.port}.")
    # What the imports create lives for good, so collecting it only costs time, now and in every later pause.
    gc.disable()
    from psdviz.dashboard import lab_type, open_pages, serve

    open_pages.use_one_heap()

    def load_first_lab() -> None:
        try:
            lab_type("sde")
        finally:
            gc.freeze()
            gc.enable()

    threading.Thread(target=load_first_lab, daemon=True).start()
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
    from psdviz.cli.sample import write_samples

    return 0 if write_samples(options) else MISSED_TOLERANCE
