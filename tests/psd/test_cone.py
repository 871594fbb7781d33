import cvxpy as cp
import numpy as np
import pytest

from psdviz.psd.cone import ConeProblem, interior_point


def random_problem(seed):
    """Values of a polynomial of degree 6 at 7 nodes. The target has negative ones, so the cone binds."""
    rng = np.random.default_rng(seed)
    features = np.polynomial.legendre.legvander(np.cos(np.linspace(0.2, 3, 7)), 3)
    root = rng.standard_normal((7, 12))
    gram = root @ root.T
    return ConeProblem(features, gram, np.linalg.cholesky(gram), rng.standard_normal(7), 0.1)


def optimum(problem):
    matrix = cp.Variable((4, 4), PSD=True)
    misfit = cp.diag(problem.features @ matrix @ problem.features.T) - problem.target
    return cp.Problem(cp.Minimize(cp.quad_form(misfit, problem.gram) / 2)).solve(cp.CLARABEL) + problem.floor


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tolerance", [0.1, 1e-7])
def test_the_gap_bounds_the_distance_to_the_optimum(seed, tolerance):
    problem = random_problem(seed)
    factor, report = interior_point(problem, tolerance, lambda: None)
    assert report.converged
    assert report.gap <= tolerance
    assert report.objective == pytest.approx(problem.objective(np.square(problem.features @ factor).sum(1)))
    assert -1e-6 < 1 - optimum(problem) / report.objective <= report.gap + 1e-6
