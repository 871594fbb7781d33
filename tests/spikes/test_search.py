import numpy as np
import pytest

from psdviz.spikes import DampedTones, Fejer, GaussianFourier, Laplace, VariableBlur, layout, precertificate
from psdviz.spikes.data.decays.exponentials import Exponentials
from psdviz.spikes.fields import FeatureField
from psdviz.spikes.measure import KINDS, height
from psdviz.spikes.operators.base import scatter
from psdviz.spikes.search import bound_height, climb, grid_peaks
from tests.spikes.oracles import Cubed

TIMES = np.linspace(0, 1, 30)
OPERATORS = {
    "fejer": Fejer(16, m=30, rng=0),
    "gaussian in 2-D": GaussianFourier([[0.02, 0.01], [0.01, 0.03]], [(0, 1)] * 2, m=40, rng=0),
    "gaussian in 3-D": GaussianFourier(0.1, [(0, 1)] * 3, m=40, rng=0),
    "laplace": Laplace(1, [(0, 1e4)], m=30),
    "laplace in 2-D": Laplace(1, [(0, 100)] * 2, m=40, rng=0, sampling="random"),
    "widths": VariableBlur([(0, 1), (0.03, 0.3)], m=80),
    "lorentzian widths": VariableBlur([(0, 1), (0.03, 0.3)], samples=TIMES[::-1] ** 2, shape="lorentzian"),
    "damped tones": DampedTones(10 * TIMES**2, [(-0.2, 0.5), (0.1, 2)]),
    "user's": Cubed(),
    "decay": Exponentials(TIMES, TIMES, np.ones(30), False, lambda *_: None),
}

ROUNDING = 1e-14  # One peak, summed in two orders.


def fields():
    for name, op in OPERATORS.items():
        dual = np.random.default_rng(0).standard_normal(2 * op.m).view(complex)
        yield pytest.param(FeatureField(op, dual), id=name)
        if op.limit:
            truth = layout(op, "cluster", count=2, separation=0.9, signs="phase", rng=0)
            yield pytest.param(
                precertificate(op, truth, kind="complex", limit=True).field, id=f"{name}, limit"
            )


@pytest.mark.parametrize("field", list(fields()))
@pytest.mark.parametrize("width", [0.2, 0.02])
def test_the_remainder_bounds_the_taylor_error(field, width):
    op, rng = field.op, np.random.default_rng(0)
    half = np.full(op.dim, width)
    centres = scatter(op.box + np.array([width, -width]), 2000, rng)
    steps = rng.choice([-1, 1], centres.shape) * half
    value, first, second = field.jet(centres)
    taylor = value + (first * steps).sum(axis=1) + np.einsum("ni,nij,nj->n", steps, second, steps) / 2
    assert (np.abs(field.values(centres + steps) - taylor) <= field.remainder(centres, half, second)).all()


@pytest.mark.parametrize("field", list(fields()))
@pytest.mark.parametrize("kind", KINDS)
def test_the_bound_brackets_the_highest_peak(field, kind):
    samples = scatter(field.op.box, 5000, np.random.default_rng(0))
    starts = np.r_[
        grid_peaks(field, kind, -np.inf)[0], samples[height(field.values(samples), kind).argmax(), None]
    ]
    top = climb(field, kind, starts)[1].max()
    assert top + ROUNDING >= height(field.values(samples), kind).max()
    below = bound_height(field, kind, top - 1e-7)
    assert below.lower > top - 1e-7
    assert below.upper >= top - ROUNDING
    assert top - ROUNDING <= bound_height(field, kind, top + 1e-5).upper <= top + 1e-5
