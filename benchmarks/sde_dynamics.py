"""Jumps, modes, spectra, expectations and bridges."""

from functools import partial

import numpy as np
from scipy import signal, stats

import psdviz
from benchmarks.table import Row, peak_megabytes, seconds
from psdviz import SDE, Absorbing, Brownian, Jumps, Point, Reflecting
from psdviz.sde import simulate

WELL = SDE("x - x^3", Brownian(0.7), Point(-1))
PLANE = SDE(["x - x^3 - y/2", "x/2 - y"], Brownian(0.7), Point([-1, 0]))
# Each segment's periodogram has a relative error of 1, so 1% takes 10,000 of them.
SEGMENTS, SEGMENT_TIME, STEP = 10_000, 100, 0.05


def committor(sde):
    walled = SDE(sde.drift, sde.noise, sde.initial, walls=[Absorbing(low=-1.5, high=1)])
    return psdviz.first_passage(walled).probability_from(
        np.outer(np.linspace(-1, 0.9, 50), [1, 0][: sde.dim]), "high"
    )


def welch():
    x = simulate(WELL, SEGMENT_TIME, paths=SEGMENTS, steps=int(SEGMENT_TIME / STEP), rng=0).values[..., 0]
    return signal.welch(x, 1 / STEP, nperseg=len(x), axis=0)[1].mean(axis=1)


def rows():
    merton = SDE("0.05", Brownian(0.2) + Jumps(2, stats.norm(-0.2, 0.15)), Point(0))
    yield Row(
        "Merton's model to 1e-03 and a million samples",
        seconds(lambda: psdviz.solve(merton, 1).at(1).rvs(1_000_000, rng=0)),
        "`simulate`",
        seconds(lambda: simulate(merton, 1, paths=1_000_000, times=[1], rng=0), 1),
        "10×",
    )
    calls = {
        "Six modes": psdviz.relaxation_modes,
        "Autocorrelation": psdviz.autocorrelation,
        "Committor": committor,
        "Expectation": lambda sde: psdviz.feynman_kac(sde, "max(x, 0)", 2),
        "Bridge": lambda sde: psdviz.bridge(sde, [1, 0][: sde.dim], 4),
    }
    for name, call in calls.items():
        yield Row(f"{name} of a double well", seconds(lambda call=call: call(WELL)), target="50 ms")
        note = f"peak memory {peak_megabytes(lambda call=call: call(PLANE)):.0f} MB"
        yield Row(
            f"{name} in the plane", seconds(lambda call=call: call(PLANE), 1), target="3 s, 500 MB", note=note
        )
    swing = SDE(["y", "x - x^3 - y"], Brownian([0, 0.7]), Point([-1, 0]))
    for name in ("Six modes", "Autocorrelation", "Expectation", "Bridge"):
        yield Row(f"{name}, with noise on one axis", seconds(partial(calls[name], swing), 1), target="3 s")
    noise = Brownian([["sqrt(y)", 0], ["-0.5711*0.5751*sqrt(y)", "sqrt(1 - 0.5711^2)*0.5751*sqrt(y)"]])
    heston = SDE(["-y/2", "1.5768(0.0398 - y)"], noise, Point([0, 0.0175]), walls=[Reflecting(low=0, axis=1)])
    payoff, prices = "100max(exp(x) - 1, 0)", []

    def price(tol):
        return psdviz.solve(heston, 1, tol=tol).at(1).expect(lambda x: 100 * np.expm1(x[:, 0]).clip(min=0))

    routes = {
        "`feynman_kac`": lambda: psdviz.feynman_kac(heston, payoff, 1)([0, 0.0175]),
        "`solve` to 1e-02": lambda: price(1e-2),
        "`solve` to 1e-03": lambda: price(1e-3),
    }
    for name, route in routes.items():
        ours = seconds(lambda route=route: prices.append(route()), 1)
        what, note = (
            f"Heston's call by {name}, with a variance that reaches 0",
            f"{prices[-1]:.5f}, for 5.78516",
        )
        yield Row(what, ours, target="10 s, within 0.1%", note=note)
    ours = seconds(lambda: psdviz.autocorrelation(WELL).spectrum(np.geomspace(0.01, 1, 100)))
    yield Row("A spectrum to 1%", ours, "Welch's, from simulated paths", seconds(welch, 1), "100×")
