"""With jumps alone, the paths that have not yet jumped from a point are all in one place: an atom."""

from dataclasses import replace

import numpy as np
import scipy

from psdviz._core.checks import Array, InputError
from psdviz._core.text import percent
from psdviz.sde.equation.initial import Point
from psdviz.sde.equation.problem import Problem
from psdviz.sde.equation.sde import SDE
from psdviz.sde.equation.state_space import box_inside
from psdviz.sde.errors import SIMULATE

# As a share of `tol`, an atom that may be smoothed; and the share of the horizon that may pass until then.
NEGLIGIBLE, LATEST = 0.1, 0.8


def after_the_atom(problem: Problem) -> Problem:
    """Begun once the atom is negligible. Raises if that is too late."""
    sde, noise = problem.sde, problem.sde.noise_terms
    require_no_lasting_atom(sde)
    points = [(weight, law) for weight, law in sde.initial.parts() if isinstance(law, Point)]
    if not points or _is_blurred(sde):
        return problem
    times, shares = np.linspace(problem.t_min, LATEST * problem.t_end, 200), np.zeros(200)

    def rates(t: float, state: Array) -> list[float]:
        return [
            sde.drift_at(state[:1], t).item(),
            float(sum(term.rate([state[0]], t) for term in noise.jumps)),
        ]

    for weight, point in points:
        path = scipy.integrate.solve_ivp(rates, (0, times[-1]), [point.x[0], 0], "Radau", times, rtol=1e-4).y
        (low, high), stayed = box_inside(sde)[0], np.zeros(len(times))
        stayed[: len(path[0])] = np.exp(-path[1]) * np.minimum.accumulate((path[0] > low) & (path[0] < high))
        shares += weight * stayed
    if shares[-1] > NEGLIGIBLE * problem.tol:
        raise InputError(
            f"The law has an atom: with no Brownian noise, {percent(shares[-1])} of the paths have not yet "
            f"jumped at t = {times[-1]:.3g}, and are all at one point. A density cannot hold that.",
            "noise",
            ["add Brownian noise", "start from a law with a density", "solve for longer", SIMULATE],
        )
    return replace(problem, t_min=float(times[np.argmax(shares <= NEGLIGIBLE * problem.tol)]))


def require_no_lasting_atom(sde: SDE) -> None:
    for target in (target for term in sde.noise_terms.jumps for target in term.targets):
        if not (
            _is_blurred(sde) or sde.drift_at(target[None], 0.0).any() or sde.drift_at(target[None], 1.0).any()
        ):
            raise InputError(
                f"The law has an atom at {target.squeeze().tolist()}: paths are put there, and nothing moves "
                "them on. A density cannot hold that.",
                "noise",
                ["add Brownian noise", SIMULATE],
            )


def _is_blurred(sde: SDE) -> bool:
    return bool(sde.noise_terms.diffusion(list(np.ones(sde.dim)), 1.0) or sde.noise_terms.jump_width(1.0))
