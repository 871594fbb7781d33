"""Solutions as .npz files: a JSON header and plain arrays, without pickle. docs/formats.md has the layout."""

import inspect
import itertools
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz._core.files import replacing
from psdviz.psd.cone import SolverReport
from psdviz.psd.lattice import LatticeModel
from psdviz.sde.equation.drift_table import TableDrift
from psdviz.sde.equation.initial import Mixture, Normal, Point, Start
from psdviz.sde.equation.noise import Noise
from psdviz.sde.equation.sde import SDE, unsaved_drift
from psdviz.sde.grid.frame import Frame, HalfLine
from psdviz.sde.methods.options import MAX_CENTRES, MAX_TIME_CENTRES, MAX_WINDOWS, SOLVERS
from psdviz.sde.results.law import Law
from psdviz.sde.results.solution import Solution
from psdviz.sde.results.window import Window

FORMAT, VERSION = "psdviz solution", 1
MAX_UNPACKED_BYTES = 1e9

Destination: TypeAlias = str | os.PathLike[str] | BinaryIO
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


class _Newer(Exception):
    pass


def save(solution: Solution, destination: Destination) -> None:
    writer = _Writer()
    header = json.dumps(writer.solution(solution), allow_nan=False)
    arrays: dict[str, Any] = {"header": np.frombuffer(header.encode(), dtype=np.uint8), **writer.arrays}
    if isinstance(destination, str | os.PathLike):
        with replacing(destination) as file:
            np.savez(file, **arrays)
    else:
        np.savez(destination, **arrays)


def load(path: Destination) -> Solution:
    """Reopen what `Solution.save` wrote, from a path or a binary file."""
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
        if checks.count("version", header["version"], most=2**31) > VERSION:
            raise _Newer
        return _Reader(arrays).solution(header)
    except _Newer:
        raise ValueError(
            f"The file has format version {header['version']}, from a newer psdviz; this one reads up to "
            f"version {VERSION}. Upgrade psdviz."
        ) from None
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise ValueError(
            f"The file is damaged or is no psdviz solution ({cause:.200}). Save it again."
        ) from None


def _finite_or_none(value: float | None) -> float | None:
    return None if value is None or not np.isfinite(value) else float(value)


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}

    def array(self, values: Array) -> str:
        name = f"array_{len(self.arrays)}"
        self.arrays[name] = values
        return name

    def solution(self, solution: Solution) -> dict[str, Any]:
        sde = solution.sde
        return {
            "format": FORMAT,
            "version": VERSION,
            "drift": self.drift(sde),
            "noise": vars(sde.noise),
            "initial": self.start(sde.initial),
            "parameters": dict(sde.parameters),
            "windows": [self.window(window) for window in solution.windows],
            "tol": solution.tol,
            "error_estimate": solution.error_estimate,
            "tail_index": _finite_or_none(solution.tail_index),
            "options": dict(solution.options),
            "remedy": solution.remedy,
            "seconds": solution.seconds,
        }

    def drift(self, sde: SDE) -> dict[str, Any]:
        if isinstance(sde.drift, TableDrift):
            fields = asdict(sde.drift).items()
            return {"table": {name: self.array(np.asarray(value)) for name, value in fields}}
        return {"formulas": [formula.source for formula in sde.formulas]} if sde.formulas else {}

    def start(self, law: Any) -> dict[str, Any]:
        if isinstance(law, Point):
            return {"point": law.x.tolist()}
        if isinstance(law, Normal):
            return {"mean": law.mean.tolist(), "cov": law.cov.tolist()}
        if isinstance(law, Mixture):
            return {"weights": law.weights.tolist(), "laws": [self.start(part) for part in law.laws]}
        facts = law._facts() | {"tail_index": _finite_or_none(law.tail_index)}
        return {"model": self.model(law.model), "frame": self.frame(law._frame), **facts}

    def model(self, model: LatticeModel) -> dict[str, Any]:
        spans = [[axis[0], axis[-1]] for axis in model.axes]
        return {"spans": spans, "eta": model.eta.tolist(), "factor": self.array(model.factor)}

    def frame(self, frame: Frame) -> dict[str, Any]:
        return asdict(frame) | {"centre": frame.centre.tolist(), "log_scale": frame.log_scale.tolist()}

    def window(self, window: Window) -> dict[str, Any]:
        return {
            "model": self.model(window.model),
            "frame": self.frame(window.frame),
            "report": asdict(replace(window.report, gap=_finite_or_none(window.report.gap))),
            "error": window.error,
            "followed_tail": window.followed_tail,
        }


class _Reader:
    """A file is untrusted, so everything passes the checks that arguments do."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays

    def array(self, name: str) -> Array:
        return checks.finite_array(name, self.arrays[name])

    def solution(self, header: dict[str, Any]) -> Solution:
        kinds = {frozenset(inspect.signature(kind).parameters): kind for kind in Noise.__subclasses__()}
        noise = kinds[frozenset(header["noise"])](**header["noise"])
        sde = SDE(
            self.drift(header["drift"]), noise, self.start(header["initial"]), parameters=header["parameters"]
        )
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
        return Solution(
            sde,
            windows,
            checks.positive("tol", header["tol"]),
            checks.number("error_estimate", header["error_estimate"]),
            float(header["tail_index"] or np.inf),
            options,
            str(header["remedy"])[:300],
            checks.number("seconds", header["seconds"]),
        )

    def drift(self, entry: dict[str, Any]) -> Any:
        if "table" in entry:
            fields: dict[str, Any] = {name: self.array(array)[()] for name, array in entry["table"].items()}
            drift = TableDrift(**fields)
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
        model = self.model(entry["model"], timed=False)
        return Law(
            model,
            self.frame(entry["frame"], model.dim),
            tail_index=float(entry["tail_index"] or np.inf),
            followed_tail=float(entry["followed_tail"]),
            error_estimate=float(entry["error_estimate"]),
            converged=bool(entry["converged"]),
        )

    def model(self, entry: dict[str, Any], timed: bool) -> LatticeModel:
        factor, spans = self.array(entry["factor"]), checks.box("spans", entry["spans"])
        limits = [MAX_CENTRES[len(spans) - timed]] * (len(spans) - timed) + [MAX_TIME_CENTRES] * timed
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
        if any(
            array.ndim != 2 or len(array) != dim or not 0 < array.shape[1] < 20
            for array in (centre, log_scale)
        ):
            raise ValueError("a frame does not match its model")
        end, boost = entry["half_line"], abs(checks.number("boost", entry["boost"]))
        half_line = end and HalfLine(checks.number("end", end["end"]), 1 if end["side"] > 0 else -1)
        start, span = checks.number("start", entry["start"]), checks.positive("span", entry["span"])
        return Frame(centre, log_scale, start, span, bool(entry["stretched"]), half_line or None, boost)

    def window(self, entry: dict[str, Any], dim: int) -> Window:
        model, report = self.model(entry["model"], timed=True), entry["report"]
        if model.dim != dim + 1:
            raise ValueError("a window does not match the equation")
        return Window(
            model,
            self.frame(entry["frame"], dim),
            SolverReport(
                checks.choice("solver", report["solver"], ("interior point", "cvxpy", "low-rank fit")),
                float(report["objective"]),
                None if report["gap"] is None else float(report["gap"]),
                int(report["iterations"]),
                bool(report["converged"]),
            ),
            float(entry["error"]),
            float(entry["followed_tail"]),
        )
