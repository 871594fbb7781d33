import numpy as np
import pytest

from psdviz.spikes import (
    Fejer,
    GaussianFourier,
    Laplace,
    Spikes,
    admissibility,
    blasso,
    experiment,
    layout,
    precertificate,
)

FEJER, GAUSSIAN, LAPLACE = (
    Fejer(30),
    GaussianFourier(0.02**2, [(0, 1)], m=150, rng=0),
    Laplace(1, [(0, 1e6)], m=60),
)
X = np.linspace(0, 1, 2001)


@pytest.mark.parametrize(("op", "threshold"), [(FEJER, 1.43), (GAUSSIAN, 1.29), (LAPLACE, 0.88)])
def test_opposite_spikes_need_separation_and_equal_ones_do_not(op, threshold):
    def limit(separation, signs):
        return precertificate(op, layout(op, count=2, separation=separation, signs=signs), limit=True)

    assert limit(1.02 * threshold, "alternating").nondegenerate
    assert not limit(0.98 * threshold, "alternating").nondegenerate
    assert limit(0.1, "positive").nondegenerate


@pytest.mark.parametrize(
    ("kind", "signs"), [("real", "alternating"), ("complex", "phase"), ("positive", "positive")]
)
@pytest.mark.parametrize("edge", [False, True])
def test_the_precertificate_is_the_limit_of_the_solutions_certificate(kind, signs, edge):
    truth = layout(GAUSSIAN, "cluster", count=3, separation=3, signs=signs, rng=0)
    truth = Spikes(truth.positions - edge * truth.positions.min(), truth.amplitudes)
    small = blasso(GAUSSIAN, GAUSSIAN.measure(truth), 1e-6, kind=kind).certificate
    assert small.nondegenerate
    assert np.abs(small(X) - precertificate(GAUSSIAN, truth, kind=kind)(X)).max() < 1e-4


@pytest.mark.parametrize("conditions", ["height", "paper"])
def test_every_frequency_gives_the_limit_precertificate(conditions):
    op, x = Fejer(6, dim=2), np.random.default_rng(0).random((200, 2))
    truth = layout(op, "cluster", count=3, separation=2.5, signs="phase", rng=0)
    finite, limit = (
        precertificate(op, truth, kind="complex", limit=flag, conditions=conditions) for flag in (False, True)
    )
    assert finite(x) == pytest.approx(limit(x), abs=1e-9)
    assert finite(truth.positions) == pytest.approx(truth.amplitudes)
    slope = np.abs(finite(truth.positions + 1e-7) - finite(truth.positions - 1e-7)).max() / 2e-7
    assert (slope < 1e-5) == (conditions == "paper")


def test_many_measurements_give_the_limit_with_a_full_covariance():
    op = GaussianFourier([[0.02, 0.012], [0.012, 0.015]], [(0, 1)] * 2, m=50_000, rng=0)
    truth, x = layout(op, count=2, separation=2.5), np.random.default_rng(0).random((50, 2))
    assert np.abs(precertificate(op, truth)(x).real - precertificate(op, truth, limit=True)(x)).max() < 0.03


def test_the_verdict_predicts_the_solver():
    verdicts = []
    for seed in range(40):
        op = Fejer(30, m=14, rng=seed)
        result = experiment(op, layout(op, "random", signs="random", rng=seed + 100), 1e-5)
        verdicts.append(result.precertificate.nondegenerate)
        assert result.score.exact == verdicts[-1]
    assert 5 < sum(verdicts) < 35


@pytest.mark.parametrize(("op", "eps2"), [(GAUSSIAN, 0.442), (Fejer(128), 0.499), (LAPLACE, 0.492)])
def test_a_lone_spikes_margins_keep_the_promise(op, eps2):
    margins = precertificate(op, layout(op, count=1), limit=True).margins()
    assert margins.eps2 == pytest.approx(eps2, abs=1e-3)
    assert margins.eps0 == pytest.approx(2 * margins.promised_eps0)
    assert margins.eps2 > margins.promised_eps2


def test_the_envelope_holds_and_is_tight():
    eta = precertificate(GAUSSIAN.redraw(30, 2), layout(GAUSSIAN, count=3, separation=5))
    room, region = eta.envelope(X) - eta.height(X), eta.region(X)
    assert room.min() > -1e-9
    assert room[region < 0].min() < 0.025 * 0.7  # One step of X, times η's slope.
    assert eta.region([*eta.spikes.positions.ravel(), 0.0]).tolist() == [0, 1, 2, -1]
    assert eta.margins().promised_eps0 == pytest.approx((1 - np.exp(-1 / 4)) / 8)


@pytest.mark.parametrize(
    ("op", "eps0", "eps2", "b22"),
    [
        (GAUSSIAN, 1 - np.exp(-1 / 4), np.exp(-1 / 4) / 2, 3),
        (GaussianFourier(1, [(0, 1)] * 3, m=1), 1 - np.exp(-1 / 4), np.exp(-1 / 4) / 2, 3),
        (LAPLACE, 1 - 1 / np.cosh(0.2), (1 - 2 * np.tanh(0.2) ** 2) / np.cosh(0.2), 5),
    ],
)
def test_admissibility_constants_match_closed_forms(op, eps0, eps2, b22):
    constants = admissibility(op)
    assert (constants.eps0, constants.eps2, constants.bounds[2, 2]) == pytest.approx((eps0, eps2, b22))
    assert constants.admissible
    assert constants.separation < admissibility(op, spikes=100).separation


def test_the_papers_fejer_constants_hold_and_a_small_torus_is_not_admissible():
    constants = admissibility(Fejer(128, dim=2, m=1))
    assert constants.eps0 >= 0.00097
    assert constants.eps2 >= 0.941
    assert not admissibility(Fejer(2)).admissible
    assert not admissibility(GAUSSIAN, radius=1.5).admissible


def test_a_defect_says_where_and_why():
    eta = precertificate(FEJER, layout(FEJER, count=2, separation=1))
    assert eta.defect.cause == "height"
    assert eta.height(eta.defect.position) == pytest.approx(
        eta.height(np.linspace(0, 1, 20_001)).max(), rel=1e-4
    )
    assert "degenerate: its height reaches" in eta.message
    few = precertificate(FEJER.redraw(2, 0), layout(FEJER))
    assert "Take more measurements" in few.defect.message
    for limit in (False, True):
        assert "too close" in precertificate(FEJER, Spikes([0.5, 0.5 + 1e-9], [1, -1]), limit=limit).message


def test_touching_one_far_away_is_degenerate():
    # With a single frequency, η is a cosine: it never passes 1, but reaches it again and again.
    op = GAUSSIAN.redraw(1, 3)
    assert precertificate(op, Spikes([0.5], [1])).defect.cause == "height"


@pytest.mark.parametrize("limit", [False, True])
def test_coincident_spikes_add_up_and_no_spikes_is_fine(limit):
    eta = precertificate(FEJER, Spikes([0.25, 1.25, 0.6, 0.6], [2, -1, 1, -1]), limit=limit)
    assert eta.spikes.amplitudes.tolist() == [1]
    assert eta.nondegenerate
    empty = precertificate(FEJER, Spikes([], []), limit=limit)
    assert empty.nondegenerate
    assert not empty(X).any()
    assert empty.margins().eps0 == 1


@pytest.mark.parametrize(("amplitude", "kind"), [(-1, "positive"), (1j, "real")])
def test_amplitudes_must_suit_the_kind(amplitude, kind):
    with pytest.raises(ValueError, match="excludes"):
        precertificate(FEJER, Spikes([0.5], [amplitude]), kind=kind)
