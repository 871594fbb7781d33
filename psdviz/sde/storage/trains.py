"""Tensor trains in a file. The reading side checks everything, as a file is untrusted."""

import itertools
from collections.abc import Callable
from dataclasses import astuple
from typing import Any

import numpy as np

from psdviz._core import checks
from psdviz._core.checks import Array
from psdviz.psd.train import TrainModel
from psdviz.psd.trains import Train
from psdviz.sde.budget import TRAIN_BUDGET
from psdviz.sde.equation.formula import AXES
from psdviz.sde.equation.sde import SDE
from psdviz.sde.trains.cells import EvenCells
from psdviz.sde.trains.density import Density
from psdviz.sde.trains.integration import Leg, TrainRun
from psdviz.sde.trains.scope import require_covered
from psdviz.sde.trains.stepping import Equation, Rounding

Entry = dict[str, Any]
Put = Callable[[Array], str]
Get = Callable[[str], Array]

# A start's train is the sum of its parts', which is not yet rounded.
MOST_RANK = 20 * TRAIN_BUDGET.rank


def run_entry(run: TrainRun, put: Put) -> Entry:
    def density(one: Density) -> Entry:
        return {"cells": [astuple(cells) for cells in one.cells], **_train_entry(one.train, put)}

    steps = [
        {"start": leg.start, "end": leg.end, **leg.rounding._asdict(), **density(leg.density)}
        for leg in run.legs
    ]
    return {"typical": put(run.equation.typical), "steps": steps, "final": density(run.final)}


def read_run(entry: Entry, sde: SDE, get: Get) -> TrainRun:
    def density(one: Entry) -> Density:
        cells = tuple(
            EvenCells(checks.number("low", low), checks.positive("step", step), count)
            for low, step, count in one["cells"]
        )
        train = _read_train(one, get)
        if [one.count for one in cells] != [core.shape[1] for core in train] or len(cells) != sde.dim:
            raise ValueError("a train does not match its cells")
        return Density(cells, train)

    require_covered(sde, "in a train")
    legs = tuple(
        Leg(
            checks.number("start", one["start"]),
            checks.positive("end", one["end"]),
            density(one),
            Rounding(
                checks.positive("share", one["share"]),
                checks.count("rank", one["rank"], most=TRAIN_BUDGET.rank),
            ),
        )
        for one in entry["steps"]
    )
    if any(leg.start >= leg.end for leg in legs) or any(
        a.end != b.start for a, b in itertools.pairwise(legs)
    ):
        raise ValueError("its steps do not join up")
    typical = checks.points("typical", get(entry["typical"]), sde.dim)
    return TrainRun(Equation(sde, typical, legs[-1].end), legs, density(entry["final"]))


def model_entry(model: TrainModel, put: Put) -> Entry:
    """Its centres are 0, 1, 2 and so on."""
    return {"eta": model.etas.tolist(), "shown": model.shown, **_train_entry(model.cores, put)}


def read_model(entry: Entry, get: Get) -> TrainModel:
    cores = _read_train(entry, get)
    eta = np.array([checks.positive("eta", value) for value, _ in zip(entry["eta"], cores, strict=True)])
    axes = [np.arange(core.shape[1], dtype=float) for core in cores]
    return TrainModel(axes, eta, cores, checks.axes(entry["shown"], len(cores)))


def _train_entry(train: Train, put: Put) -> Entry:
    return {
        "shapes": [core.shape for core in train],
        "cores": put(np.concatenate([core.ravel() for core in train])),
    }


def _read_train(entry: Entry, get: Get) -> Train:
    checks.count("The number of cores", len(entry["shapes"]), least=2, most=len(AXES))
    limits = MOST_RANK, TRAIN_BUDGET.cells, MOST_RANK
    shapes = np.array(
        [
            [checks.count("A core's size", n, most=most) for n, most in zip(one, limits, strict=True)]
            for one in entry["shapes"]
        ]
    )
    if (np.append(shapes[:, 0], 1) != np.append(1, shapes[:, 2])).any():
        raise ValueError("the cores of a train do not join up")
    parts = np.split(get(entry["cores"]), np.cumsum(shapes.prod(axis=1))[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]
