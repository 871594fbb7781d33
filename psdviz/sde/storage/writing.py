"""Write a solution. It is read through its attributes alone, so that `Solution.save` can import this."""

import json
import os
from dataclasses import asdict, fields, replace
from typing import Any, BinaryIO, TypeAlias

import numpy as np

from psdviz._core.checks import Array
from psdviz._core.files import replacing
from psdviz.psd.lattice import LatticeModel
from psdviz.psd.train import TrainModel
from psdviz.sde.equation.drift_table import TableDrift
from psdviz.sde.equation.formula import GRID_AXES, Formula
from psdviz.sde.equation.initial import Mixture, Normal, Point, ScipyLaw, is_frozen
from psdviz.sde.equation.noise import Noise, Sum
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.spaces import Space
from psdviz.sde.meshes.frame import Frame
from psdviz.sde.results.accuracy import Discrepancy
from psdviz.sde.results.exits import ExitTable
from psdviz.sde.results.law import Law
from psdviz.sde.results.window import Window
from psdviz.sde.storage import trains
from psdviz.sde.storage.versions import FORMAT, VERSION

Destination: TypeAlias = str | os.PathLike[str] | BinaryIO


def save(solution: Any, destination: Destination) -> None:
    writer = _Writer()
    header = json.dumps(writer.solution(solution), allow_nan=False)
    arrays: dict[str, Any] = {"header": np.frombuffer(header.encode(), dtype=np.uint8), **writer.arrays}
    if isinstance(destination, str | os.PathLike):
        with replacing(destination) as file:
            np.savez(file, **arrays)
    else:
        np.savez(destination, **arrays)


def _finite_or_none(value: float | None) -> float | None:
    return None if value is None or not np.isfinite(value) else float(value)


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Array] = {}

    def array(self, values: Array) -> str:
        name = f"array_{len(self.arrays)}"
        self.arrays[name] = values
        return name

    def solution(self, solution: Any) -> dict[str, Any]:
        sde = solution.sde
        return {
            "format": FORMAT,
            "version": VERSION,
            "drift": self.drift(sde),
            "noise": self.noise(sde.noise),
            "walls": [{"tag": wall.end.tag, **vars(wall)} for wall in sde.walls],
            "exits": self.exits(solution.laws.exits if sde.absorbs else None),
            "initial": self.start(sde.initial),
            "parameters": dict(sde.parameters),
            **(self.train if sde.dim > GRID_AXES else self.windows)(solution.laws),
            "tol": solution.tol,
            "error_estimate": solution.error_estimate,
            "options": dict(solution.options),
            "remedy": solution.remedy,
            "seconds": solution.seconds,
        }

    def windows(self, laws: Any) -> dict[str, Any]:
        windows = list(map(self.window, laws.windows))
        return {"windows": windows, "tail_index": _finite_or_none(laws.tail_index), "unseen": laws.unseen}

    def train(self, laws: Any) -> dict[str, Any]:
        return {
            "train": trains.run_entry(laws.run, self.array),
            "march_errors": asdict(laws.step_errors),
            "errors": asdict(laws.errors),
            "checked_paths": laws.checked_paths,
            "root_goal": laws.root_goal,
        }

    def noise(self, noise: Noise) -> dict[str, Any]:
        if isinstance(noise, Sum):
            return {"tag": noise.tag, "arguments": {"parts": list(map(self.noise, noise.parts))}}
        arguments = {
            name: self.distribution(ScipyLaw(value)) if is_frozen(value) else value
            for name, value in vars(noise).items()
        }
        return {"tag": noise.tag, "arguments": arguments}

    def distribution(self, law: ScipyLaw) -> dict[str, Any]:
        if not law.is_named:
            raise ValueError(
                "A file can hold only SciPy's own named distributions, and no subclass of yours."
            )
        numbers = {name: float(value) for name, value in law.frozen.kwds.items()}
        return {"scipy": law.frozen.dist.name, "args": list(map(float, law.frozen.args)), "keywords": numbers}

    def exits(self, table: ExitTable | None) -> dict[str, Any] | None:
        if table is None:
            return None
        return {one.name: self.array(getattr(table, one.name)) for one in fields(table)}

    def space(self, space: Space) -> dict[str, Any]:
        """A moving end is stored as its formula, and an infinite one as null."""
        values = {one.name: getattr(space, one.name) for one in fields(space) if one.name != "ends"}
        numbers = {
            name: v.source if isinstance(v, Formula) else _finite_or_none(v) for name, v in values.items()
        }
        return {"tag": space.tag, "ends": [end.tag for end in space.ends], **numbers}

    def drift(self, sde: SDE) -> dict[str, Any]:
        if isinstance(sde.drift, TableDrift):
            return {
                "table": {name: self.array(np.asarray(value)) for name, value in asdict(sde.drift).items()}
            }
        return {"formulas": [formula.source for formula in sde.formulas]} if sde.formulas else {}

    def start(self, law: Any) -> dict[str, Any]:
        if isinstance(law, Point):
            return {"point": law.x.tolist()}
        if isinstance(law, Normal):
            return {"mean": law.mean.tolist(), "cov": law.cov.tolist()}
        if isinstance(law, Mixture):
            return {"weights": law.weights.tolist(), "laws": [self.start(part) for part in law.laws]}
        if isinstance(law, ScipyLaw):
            return self.distribution(law)
        if not isinstance(law, Law):
            raise ValueError(
                "A file cannot hold this start: it takes Normal, Point, Mixture, laws from solve or "
                "stationary, and SciPy's own named distributions."
            )
        return {
            "model": self.model(law.model),
            "frame": self.frame(law._frame),
            "tail_index": _finite_or_none(law.tail_index),
            **vars(law.accuracy),
            "discrepancy": self.discrepancy(law.accuracy.discrepancy),
        }

    def discrepancy(self, errors: Discrepancy | None) -> dict[str, Any] | None:
        return None if errors is None else {"box": errors.box.tolist(), "fields": self.array(errors.fields)}

    def model(self, model: LatticeModel | TrainModel) -> dict[str, Any]:
        if isinstance(model, TrainModel):
            return trains.model_entry(model, self.array)
        spans = [[axis[0], axis[-1]] for axis in model.axes]
        return {"spans": spans, "eta": model.eta.tolist(), "factor": self.array(model.factor)}

    def frame(self, frame: Frame) -> dict[str, Any]:
        return vars(frame) | {
            "centre": frame.centre.tolist(),
            "log_scale": frame.log_scale.tolist(),
            "spaces": list(map(self.space, frame.spaces)),
        }

    def window(self, window: Window) -> dict[str, Any]:
        return {
            "model": self.model(window.model),
            "frame": self.frame(window.frame),
            "report": asdict(replace(window.report, gap=_finite_or_none(window.report.gap))),
            "error": window.error,
            "followed_tail": window.followed_tail,
            "fell_back": window.fell_back,
            "discrepancy": self.discrepancy(window.discrepancy),
        }
