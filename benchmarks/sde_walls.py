"""Exit times beside PyDDM, and the cases with walls that the lab shows."""

import logging
from functools import partial

import numpy as np
import pyddm

from benchmarks.table import Row, duration, seconds
from psdviz import SDE, Absorbing, Brownian, Periodic, Point, first_passage, solve
from psdviz.sde import reference, simulate

T_END = 2.0
LEAKY = SDE("1 - x", Brownian(1), Point(0), walls=[Absorbing(low=-1, high=1)])
HESTON = SDE(
    ["0.05 - y/2", "2(0.04 - y)"],
    Brownian([["sqrt(y)", 0], ["-0.7*0.3*sqrt(y)", "sqrt(0.51)*0.3*sqrt(y)"]]),
    Point([0, 0.04]),
)
MOTOR = SDE("0.5 - sin(x)", Brownian(1), Point(0), walls=[Periodic(low=-np.pi, high=np.pi)])


def with_pyddm(method, cells, steps):
    """The times, and the chance to have met the high wall by each."""
    model = pyddm.gddm(
        drift=lambda x: 1 - x, noise=1, bound=1, mixture_coef=0, dx=2 / cells, dt=T_END / steps, T_dur=T_END
    )
    return model.t_domain(), getattr(model, method)().cdf("correct")


def fastest_pyddm(truth, tol, shifts):
    """Of all its solvers and grids. Its CDF may be read so many steps early or late, whichever is best."""
    found = []
    for method in ("solve_numerical_c", "solve_numerical_cn"):
        for cells in (20, 40, 80, 120, 160, 240, 320):
            for steps in 50 * 2 ** np.arange(11 if method.endswith("_c") else 8):
                t, cdf = with_pyddm(method, cells, steps)
                shifted = [(t + share * t[1]).clip(0, T_END) for share in shifts]
                if (error := min(np.abs(cdf - truth.cdf(one)).max() for one in shifted)) <= tol:
                    found.append((seconds(partial(with_pyddm, method, cells, steps), 3), method, error))
                    break
    return min(found)


def rows():
    logging.getLogger("pyddm").setLevel(logging.ERROR)
    truth, t = reference(LEAKY, T_END, tol=1e-6).exit_time("high"), np.linspace(0, T_END, 801)
    errors = {
        tol: np.abs(solve(LEAKY, T_END, tol=tol).exit_time("high").cdf(t) - truth.cdf(t)).max()
        for tol in (0.1, 1e-2, 1e-3, 1e-4)
    }
    for goal, target in ((1e-4, "5×"), (1e-3, "at most 2× slower")):
        theirs, method, their_error = fastest_pyddm(truth, goal, [0])
        tol = max(tol for tol, error in errors.items() if error <= goal)
        ours, as_asked = (seconds(partial(solve, LEAKY, T_END, tol=one)) for one in (tol, goal))
        yield Row(
            f"Exit-time CDF of a leaky decision to {goal:.0e}",
            ours,
            f"PyDDM, {'implicit, in C' if method.endswith('_c') else 'Crank–Nicolson'}",
            theirs,
            target,
            f"error {errors[tol]:.0e} at tol = {tol:g}, against {their_error:.0e}; tol = {goal:g} takes "
            f"{duration(as_asked)}; PyDDM read half a step off takes "
            f"{duration(fastest_pyddm(truth, goal, [-0.5, 0.5])[0])}",
        )
    paths = partial(simulate, LEAKY, 10, paths=100_000, steps=500, times=[10], rng=0)
    yield Row(
        "Its mean exit time to 1e-03",
        seconds(partial(first_passage, LEAKY)),
        "100,000 paths",
        seconds(paths, 1),
    )
    for name, sde, t_end, guide in (("A motor on a circle", MOTOR, 5, "0.3 s"), ("Heston", HESTON, 1, "3 s")):
        paths = partial(simulate, sde, t_end, paths=10**6, steps=32, times=[t_end], rng=0)
        ours = seconds(partial(solve, sde, t_end), 3)
        yield Row(f"{name}, to 1e-03", ours, "`simulate`, 32 steps", seconds(paths, 1), guide)
