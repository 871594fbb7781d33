"""Read a solution of any version."""

import itertools
import json
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np
import scipy

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz.psd.cone import SolverReport
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.budget import BUDGETS
from psdviz.sde.equation import walls
from psdviz.sde.equation.bent import Bent
from psdviz.sde.equation.drift_table import TableDrift
from psdviz.sde.equation.ends import ENDS
from psdviz.sde.equation.formula import Formula
from psdviz.sde.equation.initial import Mixture, Normal, Point, ScipyLaw, Start
from psdviz.sde.equation.noise import KINDS, Noise, Sum
from psdviz.sde.equation.sde import SDE, unsaved_drift
from psdviz.sde.equation.spaces import HalfLine, Interval, Line, Space
from psdviz.sde.generator.current import LineCurrent
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.methods.options import MAX_TIME_CENTRES, MAX_WINDOWS, SOLVERS
from psdviz.sde.results.accuracy import Accuracy, Discrepancy
from psdviz.sde.results.exits import ExitTable
from psdviz.sde.results.law import Law
from psdviz.sde.results.solution import Solution
from psdviz.sde.results.window import PROJECTION, Window
from psdviz.sde.results.windowed import WindowedLaws
from psdviz.sde.storage import trains
from psdviz.sde.storage.versions import FORMAT, VERSION, upgraded
from psdviz.sde.storage.writing import Destination
from psdviz.sde.trains.law import TrainLaw
from psdviz.sde.trains.laws import TrainErrors, TrainLaws

MAX_UNPACKED_BYTES = 1e9

_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    AttributeError,
    RuntimeError,
    MemoryError,
)


class _Unreadable(Exception):
    """The file is sound, but this program lacks something that it needs."""


def load(path: Destination) -> Solution:
    """Reopen what `Solution.save` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : path or binary file
        The .npz file.

    Returns
    -------
    Solution

    Examples
    --------
    >>> from psdviz import SDE, Brownian, Normal, load, solve
    >>> solve(SDE("-x", Brownian(1), Normal(1, 0.5)), t_end=1).save("spring.npz")
    >>> print(f"{load('spring.npz').at(1).mean():.2f}")
    0.37
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e9:g} GB")
            arrays = {}
            for name in archive.namelist():
                with archive.open(name) as member:
                    arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
        header = json.loads(arrays["header"].tobytes())
        if header["format"] != FORMAT:
            raise ValueError("it holds something else")
        if (version := checks.count("version", header["version"], most=2**31)) > VERSION:
            raise _Unreadable(
                f"The file has format version {version}, from a newer psdviz; this one reads up to "
                f"version {VERSION}. Upgrade psdviz."
            )
        return _Reader(arrays).solution(upgraded(header, version))
    except _Unreadable as error:
        raise ValueError(str(error)) from None
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"The file is damaged or is no psdviz solution ({cause:.200}). Save it again."
        ) from None


class _Reader:
    """A file is untrusted, so everything passes the checks that arguments do."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays
        self.parameters: Mapping[str, float] = {}

    def array(self, name: str) -> Array:
        return checks.finite_array(name, self.arrays[name])

    def solution(self, header: dict[str, Any]) -> Solution:
        noise = self.noise(header["noise"])
        sde = SDE(
            self.drift(header["drift"]),
            noise,
            self.start(header["initial"]),
            parameters=header["parameters"],
            walls=[
                walls.KINDS[one["tag"]](low=one["low"], high=one["high"], axis=one["axis"])
                for one in header["walls"]
            ],
        )
        self.parameters = sde.parameters
        tol, seconds = checks.positive("tol", header["tol"]), checks.number("seconds", header["seconds"])
        if "train" in header:
            train = self.train(header, sde)
            return Solution(sde, train.pieces[-1].end, tol, train, seconds=seconds)
        checks.count("The number of windows", len(header["windows"]), most=MAX_WINDOWS)
        windows = tuple(self.window(entry, sde.dim) for entry in header["windows"])
        if any(first.end != second.start for first, second in itertools.pairwise(windows)):
            raise ValueError("its windows do not join up")
        options = {
            name: header["options"][name]
            for name in ("m", "eta", "domain", "windows", "solver")
            if name in header["options"]
        }
        for name, value in options.items():
            checks.choice(name, value, SOLVERS) if name == "solver" else checks.finite_array(name, value)
        exits = self.exits(header["exits"], sde.dim, windows[-1].end) if sde.absorbs else None
        laws = WindowedLaws(
            sde,
            windows,
            checks.number("error_estimate", header["error_estimate"]),
            float(header["tail_index"] or np.inf),
            str(header["remedy"])[:300],
            checks.number("unseen", header["unseen"]),
            exits,
            bool({"m", "eta"} & options.keys()),
        )
        t_end = float(exits.times[-1]) if exits else windows[-1].end
        return Solution(sde, t_end, tol, laws, exits, options, seconds, LineCurrent(sde, t_end))

    def train(self, header: dict[str, Any], sde: SDE) -> TrainLaws:
        step_errors, errors = (
            TrainErrors(checks.number(name, header[name]["cdf"]), checks.number(name, header[name]["joint"]))
            for name in ("march_errors", "errors")
        )
        return TrainLaws(
            trains.read_run(header["train"], sde, self.array),
            step_errors,
            errors,
            checks.positive("root_goal", header["root_goal"]),
            str(header["remedy"])[:300],
            checks.count("checked_paths", header["checked_paths"], least=0, most=2**31),
        )

    def exits(self, entry: dict[str, Any], dim: int, t_end: float) -> ExitTable:
        times, cdfs, logs, hazards, late = (self.array(entry[one.name]) for one in fields(ExitTable))
        if (
            not cdfs.shape == hazards.shape == (*times.shape, dim, 2)
            or not logs.shape == late.shape == times.shape
        ):
            raise ValueError("its exits do not match the equation")
        if times[0] != 0 or times[-1] < t_end or (np.diff(times) <= 0).any():
            raise ValueError("its exits do not cover the horizon")
        return ExitTable(times, cdfs, logs, hazards, late)

    def noise(self, entry: dict[str, Any]) -> Noise:
        if entry["tag"] not in KINDS:
            raise _Unreadable(
                f"The file's noise is of the kind {entry['tag']!r:.80}. Define that class first."
            )
        if entry["tag"] == Sum.tag:
            return Sum([self.noise(part) for part in entry["arguments"]["parts"]])
        arguments = {
            name: self.distribution(value) if isinstance(value, dict) and "scipy" in value else value
            for name, value in entry["arguments"].items()
        }
        return KINDS[entry["tag"]](**arguments)

    def distribution(self, entry: dict[str, Any]) -> Any:
        family = getattr(scipy.stats, entry["scipy"])
        if not isinstance(family, scipy.stats.rv_continuous):
            raise ValueError("it names no distribution of SciPy's")
        numbers = {name: checks.number(name, value) for name, value in entry["keywords"].items()}
        return family(*checks.finite_array("args", entry["args"]).tolist(), **numbers)

    def space(self, entry: dict[str, Any]) -> Space:
        def position(name: str, otherwise: float = np.nan) -> Any:
            if isinstance(entry[name], str):
                return Formula(entry[name], 1, self.parameters, "walls")
            return (
                otherwise if entry[name] is None and np.isinf(otherwise) else checks.number(name, entry[name])
            )

        low, high = (ENDS[tag] for tag in entry["ends"])
        kinds: dict[str, Callable[[], Space]] = {
            Line.tag: Line,
            HalfLine.tag: lambda: HalfLine(position("end"), 1 if entry["side"] > 0 else -1),
            Interval.tag: lambda: Interval(position("low"), position("high")),
            Bent.tag: lambda: Bent(
                position("low", -np.inf), position("high", np.inf), checks.positive("width", entry["width"])
            ),
        }
        return replace(kinds[entry["tag"]](), ends=(low, high))

    def drift(self, entry: dict[str, Any]) -> Any:
        if "table" in entry:
            fields: dict[str, Any] = {name: self.array(array)[()] for name, array in entry["table"].items()}
            # Version 1 took its tangents at the table's own ends.
            drift = TableDrift(**{"ends": fields["x"][[0, -1]]} | fields)
            drift(np.zeros(1))
            return drift
        return entry.get("formulas", unsaved_drift)

    def start(self, entry: dict[str, Any]) -> Start:
        if "point" in entry:
            return Point(entry["point"])
        if "mean" in entry:
            return Normal(entry["mean"], cov=entry["cov"])
        if "weights" in entry:
            return Mixture(entry["weights"], [self.start(part) for part in entry["laws"]])
        if "scipy" in entry:
            return ScipyLaw(self.distribution(entry))
        is_train = "cores" in entry["model"]
        model = (
            trains.read_model(entry["model"], self.array)
            if is_train
            else self.model(entry["model"], timed=False)
        )
        facts = [
            checks.number(name, entry[name]) for name in ("error_estimate", "tol", "followed_tail", "unseen")
        ]
        return (TrainLaw if is_train else Law)(
            model,
            self.frame(entry["frame"], model.dim),
            tail_index=float(entry["tail_index"] or np.inf),
            accuracy=Accuracy(
                facts[0], facts[1], facts[2], facts[3], self.discrepancy(entry["discrepancy"], model.dim)
            ),
        )

    def discrepancy(self, entry: dict[str, Any] | None, dim: int) -> Discrepancy | None:
        if entry is None:
            return None
        fields = self.array(entry["fields"])
        if fields.ndim != dim + 1 or min(fields.shape) < 2:
            raise ValueError("a discrepancy does not match its model")
        return Discrepancy(checks.box("box", entry["box"], dim), fields.astype(np.float32))

    def model(self, entry: dict[str, Any], timed: bool) -> LatticeModel:
        factor, spans = self.array(entry["factor"]), checks.box("spans", entry["spans"])
        limits = [BUDGETS[len(spans) - timed].centres] * (len(spans) - timed) + [MAX_TIME_CENTRES] * timed
        sizes = [
            checks.count("m", n, least=2, most=most)
            for n, most in zip(factor.shape[:-1], limits, strict=True)
        ]
        eta = [checks.positive("eta", value) for value, _ in zip(entry["eta"], sizes, strict=True)]
        return LatticeModel(
            [np.linspace(low, high, n) for (low, high), n in zip(spans, sizes, strict=True)],
            np.array(eta),
            factor,
        )

    def frame(self, entry: dict[str, Any], dim: int) -> Frame:
        centre, log_scale = (checks.finite_array(name, entry[name]) for name in ("centre", "log_scale"))
        spaces = tuple(map(self.space, entry["spaces"]))
        if len(spaces) != dim or any(
            array.ndim != 2 or len(array) != dim or not 0 < array.shape[1] < 20
            for array in (centre, log_scale)
        ):
            raise ValueError("a frame does not match its model")
        start, span = checks.number("start", entry["start"]), checks.positive("span", entry["span"])
        magnification = abs(checks.number("magnification", entry["magnification"]))
        return Frame(centre, log_scale, spaces, start, span, bool(entry["stretched"]), magnification)

    def window(self, entry: dict[str, Any], dim: int) -> Window:
        model, report = self.model(entry["model"], timed=True), entry["report"]
        if model.dim != dim + 1:
            raise ValueError("a window does not match the equation")
        return Window(
            model,
            self.frame(entry["frame"], dim),
            SolverReport(
                checks.choice("solver", report["solver"], ("interior point", "cvxpy", PROJECTION)),
                float(report["objective"]),
                None if report["gap"] is None else float(report["gap"]),
                int(report["iterations"]),
                bool(report["converged"]),
            ),
            float(entry["error"]),
            float(entry["followed_tail"]),
            bool(entry["fell_back"]),
            self.discrepancy(entry["discrepancy"], dim),
        )
