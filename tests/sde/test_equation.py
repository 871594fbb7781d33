import pickle

import numpy as np
import pytest

import psdviz
from psdviz import SDE, Brownian, Mixture, Normal, Point, Stable, solve
from psdviz.sde import InputError

PLANE = Normal([0, 0], 1)


@pytest.mark.parametrize(
    ("build", "argument", "cause"),
    [
        (lambda: Brownian(-1), "sigma", "must not be negative"),
        (lambda: Brownian(np.inf), "sigma", "infinite"),
        (lambda: Stable(0.5), "alpha", "between 1 and 2"),
        (lambda: Stable(1.5, scale=0), "scale", "above 0"),
        (lambda: Normal(0, 0), "initial", "use Point"),
        (lambda: Normal(np.nan, 1), "initial", "NaN"),
        (lambda: Normal([0, 0], cov=[[1, 2], [2, 1]]), "initial", "positive definite"),
        (lambda: Mixture([1], [Point(0), Point(1)]), "initial", "1 weights for 2 laws"),
        (lambda: Mixture([1, 1], [Point(0), PLANE]), "initial", "same dimension"),
        (lambda: SDE("-x", 1.0, Point(0)), "noise", "Brownian"),
        (lambda: SDE("-x", Brownian(1), PLANE), "initial", "dimension 2"),
        (lambda: SDE(["-x", "-y"], Brownian([1, 1, 1]), PLANE), "sigma", "3 rows"),
        (lambda: SDE(["-x", "-y"], Brownian("z"), PLANE), "sigma", "z"),
        (lambda: SDE(["0"] * 21, Brownian(1), Point([0] * 21)), "drift", "limit of 20"),
        (lambda: SDE("-x", Brownian(1), Point(0), parameters={"t": 1}), "parameters", "is a variable"),
        (lambda: solve(SDE(lambda x, t: x.T, Brownian(1), PLANE), 1), "drift", "must return shape"),
    ],
)
def test_bad_input_names_its_argument_and_cause(build, argument, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        build()
    assert refusal.value.argument == argument


def test_repr_and_pickle_rebuild_the_equation():
    start = Mixture([1, 3], [Point([0, 1]), Normal([1, 2], cov=[[1, 0.2], [0.2, 1]])])
    sde = SDE(["a*y", "−x³"], Brownian([[1, 0], [0.5, 2]]), start, parameters={"a": 2})
    for copy in (eval(repr(sde), vars(psdviz)), pickle.loads(pickle.dumps(sde))):
        assert copy.drift_at([2, 3]).tolist() == [[6, -8]]
        assert str(copy) == str(sde)
        np.testing.assert_array_equal(copy.initial.rvs(5, rng=0), start.rvs(5, rng=0))
