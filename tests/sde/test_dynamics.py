"""Modes, spectra, committors, expectations and bridges, against closed forms."""

import numpy as np
import pytest
from scipy import integrate, linalg, signal, special, stats

import psdviz
from psdviz import (
    SDE,
    Absorbing,
    Brownian,
    Jumps,
    Normal,
    Periodic,
    Point,
    Reflecting,
    Stable,
    ToleranceWarning,
    autocorrelation,
    bridge,
    feynman_kac,
    first_passage,
    relaxation_modes,
    stationary,
)
from psdviz.plots.registry import charts
from psdviz.sde import InputError, simulate
from psdviz.sde.studies import parameter_sweep

N = np.arange(4)
TRAP = SDE("-x", Brownian(2**0.5), Point(0))
OSCILLATOR = SDE(["y", "-4x - 0.8y"], Brownian([0, 1]), Point([0, 0]))
KICKED = SDE("-x", Brownian(1) + Jumps(1, stats.norm(1, 0.5)), Point(0))
STOCK = SDE("0.05x", Brownian("0.2x"), Point(100))
RING = SDE("3", Brownian(1), Point(0), walls=[Periodic(low=0, high="2pi")])


def well(sigma):
    return SDE("x - x^3", Brownian(sigma), Point(-1))


@pytest.mark.parametrize(
    ("sde", "rates"),
    [
        (SDE("2e9*(5e-6 - x)", Brownian(1e-6), Point(0)), 2e9 * N),
        (SDE("2*(1 - x)", Brownian("sqrt(x)"), Point(1)), 2 * N),
        (SDE("-x", Brownian(1), Point(1), walls=[Absorbing(low=0)]), 2 * N + 1),
        (
            SDE("30", Brownian(1), Point(0.5), walls=[Reflecting(low=0, high=1)]),
            (450 + (np.pi * N) ** 2 / 2) * (N > 0),
        ),
        (SDE("-3tanh(x)", Brownian(1), Point(0)), [0, 2.5, 4]),
        (RING, [0, 0.5 - 3j, 0.5 + 3j]),
        (KICKED, N),
        # Kulczycki, Kwaśnicki, Małecki and Stós (2010) give these for Cauchy's process.
        (SDE("0", Stable(1), Point(0), walls=[Absorbing(low=-1, high=1)]), [1.15777, 2.75475, 4.31680]),
        (SDE(["-x", "-y"], Brownian(1), Point([0, 0])), [0, 1, 1, 2, 2, 2]),
        (OSCILLATOR, [0, *np.sort(np.roots([1, -0.8, 4]))]),
    ],
)
def test_the_rates_are_the_known_ones(sde, rates):
    np.testing.assert_allclose(relaxation_modes(sde, len(rates)).rates, rates, rtol=1e-3)


@pytest.mark.parametrize("sigma", [0.14, 0.05])
def test_the_gap_across_a_barrier_is_one_over_the_time_to_its_top(sigma):
    x = np.linspace(-2, 0, 200_001)
    energy = (x**4 / 2 - x**2) / sigma**2
    inner = integrate.cumulative_trapezoid(np.exp(-energy), x, initial=0)
    time = 2 / sigma**2 * integrate.trapezoid(np.exp(energy[x >= -1]) * inner[x >= -1], x[x >= -1])
    assert relaxation_modes(well(sigma), 3).gap * time == pytest.approx(1, abs=1e-3)
    assert autocorrelation(well(sigma)).time / time == pytest.approx(1, abs=0.01)


def test_a_well_that_holds_almost_nothing_still_has_its_mode():
    modes = relaxation_modes(SDE("x - x^3 + 0.3", Brownian(0.1), Point(1)), 2)
    leaving = first_passage(SDE("x - x^3 + 0.3", Brownian(0.1), Point(-0.79), walls=[Absorbing(high=0.5)]))
    assert modes.gap * leaving.mean == pytest.approx(1, abs=0.01)


def test_the_shapes_are_hermites_and_biorthonormal():
    modes, x = relaxation_modes(TRAP, 4), np.linspace(-8, 8, 1601)
    densities, observables = ([shape(k, x) for k in N] for shape in (modes.density, modes.observable))
    np.testing.assert_allclose(np.inner(densities, observables) / 100, np.eye(4), atol=5e-3)
    for k in N:
        right = special.eval_hermitenorm(k, x) * stats.norm.pdf(x)
        np.testing.assert_allclose(densities[k], 100 * right / np.abs(right).sum(), atol=2e-3)


def test_complex_shapes_are_biorthonormal_too():
    modes, x = relaxation_modes(RING, 3), np.linspace(0, 2 * np.pi, 400, endpoint=False)
    densities, observables = ([shape(k, x) for k in range(3)] for shape in (modes.density, modes.observable))
    np.testing.assert_allclose(np.inner(densities, observables) * x[1], np.eye(3), atol=5e-3)


def test_across_a_high_barrier_the_slow_observable_tells_the_wells_apart():
    modes, x = relaxation_modes(well(0.07), 2), np.array([-1, -0.3, -0.05, 0.05, 0.3, 1])
    np.testing.assert_allclose(modes.observable(1, x), special.erf(x / 0.07), atol=0.01)


def test_the_quasi_stationary_law_is_the_first_mode():
    modes = relaxation_modes(SDE("0", Brownian(1), Point(0), walls=[Absorbing(low=-1, high=1)]), 1)
    x = np.linspace(-1, 1, 21)
    np.testing.assert_allclose(modes.density(0, x), np.pi / 4 * np.cos(np.pi * x / 2), atol=3e-3)


@pytest.mark.parametrize(
    ("sde", "variance"), [(TRAP, 1), (KICKED, 1.125), (SDE("-x", Jumps(3, stats.expon()), Point(1)), 3)]
)
def test_a_linear_drift_has_a_lorentzian_spectrum(sde, variance):
    found, lags, f = autocorrelation(sde), np.linspace(-5, 5, 21), np.geomspace(1e-3, 10, 21)
    np.testing.assert_allclose(found.at(lags), variance * np.exp(-np.abs(lags)), atol=1e-3 * variance)
    np.testing.assert_allclose(found.spectrum(f), 4 * variance / (1 + (2 * np.pi * f) ** 2), rtol=1e-2)


def test_the_spectrum_is_welchs():
    x = simulate(well(0.8), 200, paths=200, steps=10_000, rng=0).values[1000:, :, 0]
    f, power = signal.welch(x, 50, nperseg=4000, detrend=False, axis=0)
    assert np.mean(power.mean(axis=1)[2:80] / autocorrelation(well(0.8)).spectrum(f[2:80])) == pytest.approx(
        1, abs=0.03
    )


def test_an_oscillator_rings_and_warns_far_above_its_band():
    found, lags = autocorrelation(OSCILLATOR), np.linspace(0, 12, 25)
    right = [linalg.expm(lag * np.array([[0, 1], [-4, -0.8]]))[0, 0] / 6.4 for lag in lags]
    np.testing.assert_allclose(found.at(lags), right, atol=2e-4)
    with pytest.warns(ToleranceWarning, match="right up to a frequency"):
        found.spectrum(1e6)


def test_any_function_can_be_recorded():
    lags = np.linspace(0, 3, 7)
    np.testing.assert_allclose(autocorrelation(TRAP, "x^2").at(lags), 2 * np.exp(-2 * lags), atol=2e-3)
    signs = autocorrelation(TRAP, np.sign, tol=1e-2).at(lags)
    np.testing.assert_allclose(signs, 2 / np.pi * np.arcsin(np.exp(-lags)), atol=1e-2)


@pytest.mark.parametrize("dim", [1, 2])
def test_the_committor_and_the_mean_time_from_every_start(dim):
    sde = SDE(["1", "x - y"][:dim], Brownian(1), Point([0] * dim), walls=[Absorbing(low=-1, high=1)])
    leaving, x = first_passage(sde), np.linspace(-1, 1, 21)
    starts, chances = np.c_[x, np.sin(9 * x)][:, :dim], np.expm1(-2 * (x + 1)) / np.expm1(-4)
    np.testing.assert_allclose(leaving.probability_from(starts, "high"), chances, atol=1e-3)
    np.testing.assert_allclose(leaving.mean_from(starts), 2 * chances - x - 1, atol=1e-3)


def test_paths_that_may_never_leave_have_a_committor_and_no_mean():
    leaving, x = (
        first_passage(SDE("1", Brownian(1), Point(1), walls=[Absorbing(low=0)])),
        np.array([0.1, 3, 100]),
    )
    np.testing.assert_allclose(leaving.probability_from(x), np.exp(-2 * x), atol=1e-3)
    assert leaving.mean_from([0, 2]).tolist() == [0, np.inf]


@pytest.mark.parametrize(
    ("sde", "f", "discount", "x", "right"),
    [
        (STOCK, "max(x - 100, 0)", 0.05, 100, 10.45058),
        (STOCK, lambda x: x > 100, 0, 100, stats.norm.cdf(0.15)),
        (SDE("0", Brownian(3), Point(0)), "exp(x)", 0, 0, np.exp(4.5)),
        (SDE("0", Brownian(1), Point(0)), 1, "x^2/2", 0, np.cosh(1) ** -0.5),
        (
            SDE("0", Brownian(1), Point(1), walls=[Absorbing(low=0)]),
            1,
            0,
            [1, 0, -1],
            [special.erf(0.5**0.5), 0, 0],
        ),
        (SDE("cos(3t)", Brownian(1), Point(1)), "x", "t", 1, (1 + np.sin(3) / 3) * np.exp(-0.5)),
        (RING, "cos(x)", 0, [0, 7], np.cos([3, 10]) * np.exp(-0.5)),
        (KICKED, "x", 0, 0, 1 - np.exp(-1)),
        (
            SDE(["0", "0"], Brownian(["0.2x", "0.2y"]), Point([1, 1])),
            "max(x - y, 0)",
            0,
            [1, 1],
            special.erf(0.1),
        ),
    ],
)
def test_expectations_are_the_known_ones(sde, f, discount, x, right):
    np.testing.assert_allclose(feynman_kac(sde, f, 1, discount=discount)(x, 0), right, rtol=1e-3)


def test_an_expectation_ends_as_the_payoff_and_warns_far_from_the_law():
    call = feynman_kac(STOCK, "max(x - 100, 0)", 1)
    assert call([90, 120], 1).tolist() == [0, 20]
    with pytest.warns(ToleranceWarning, match="covers its range"):
        call(1e5)


@pytest.mark.parametrize("end", [1, 5])
def test_a_linear_bridge_is_gaussian_and_so_are_its_paths(end):
    tied = bridge(SDE("-x", Brownian(1), Point(-1)), end, 2)
    paths = tied.simulate(20_000, times=[0, 0.01, 0.7, 1.9, 2], rng=0)
    for t in paths.times[1:-1]:
        spread = np.sqrt(np.sinh(t) * np.sinh(2 - t) / np.sinh(2))
        right, levels = (
            stats.norm((end * np.sinh(t) - np.sinh(2 - t)) / np.sinh(2), spread),
            np.linspace(0.01, 0.99, 30),
        )
        np.testing.assert_allclose(tied.at(t).cdf(right.ppf(levels)), levels, atol=1e-3)
        assert stats.kstest(paths.at(t), right.cdf).statistic < 0.02
    assert (set(paths.at(0)), set(paths.at(2))) == ({-1}, {end})


def test_a_bridge_to_an_absorbing_wall_is_bessels():
    tied, x = bridge(SDE("0", Brownian(1), Point(1), walls=[Absorbing(low=0)]), 0, 1), np.linspace(0, 2, 21)
    np.testing.assert_allclose(tied.at(0.5).cdf(x), stats.ncx2(3, 1).cdf(4 * x**2), atol=1e-3)


def test_an_oscillator_with_noise_on_its_velocity_has_the_gaussian_bridge_and_expectation():
    sde, slopes = SDE(["y", "-x - y/2"], Brownian([0, 1]), Point([1, 0])), np.array([[0, 1], [-1, -0.5]])
    flow = linalg.expm(1.5 * slopes)
    spread = np.eye(2) - flow @ flow.T  # The stationary covariance is the identity.
    gain = spread @ flow.T @ np.linalg.inv(np.eye(2) - flow @ flow @ (flow @ flow).T)
    halfway = bridge(sde, [0, 0], 3).at(1.5)
    np.testing.assert_allclose(halfway.mean(), (flow - gain @ flow @ flow)[:, 0], atol=1e-3)
    np.testing.assert_allclose(halfway.var(), np.diag(spread - gain @ flow @ spread), rtol=5e-3)
    assert feynman_kac(sde, "x^2", 1.5)([1, 0]) == pytest.approx(flow[0, 0] ** 2 + spread[0, 0], rel=1e-3)


def test_a_bridge_in_the_plane_from_a_spread_start():
    tied = bridge(SDE(["0", "0"], Brownian(1), Normal([0, 0], 1)), [1, 2], 1)
    np.testing.assert_allclose(
        [tied.at(0.5).mean(), tied.at(0.5).var()], [[0.75, 1.5], [0.375] * 2], rtol=0.01
    )
    starts = tied.simulate(1500, times=[0], rng=0).at(0)
    np.testing.assert_allclose([starts.mean(axis=0), starts.var(axis=0)], [[0.5, 1], [0.5] * 2], atol=0.07)


def test_the_score_is_the_slope_of_the_log_density():
    x = np.array([0.1, 1, 4])
    np.testing.assert_allclose(
        stationary(SDE("2 - x", Brownian("sqrt(x)"), Point(1))).score(x), 3 / x - 2, rtol=0.01
    )
    np.testing.assert_allclose(stationary(OSCILLATOR).score([[0.3, 0.3]]), [[-1.92, -0.48]], rtol=0.01)


@pytest.mark.parametrize(("quantity", "right"), [("gap", [1, 4]), ("correlation_time", [1, 0.25])])
def test_the_gap_and_the_correlation_time_can_be_swept(quantity, right):
    study = parameter_sweep(SDE("-k*x", Brownian(1), Point(0), parameters={"k": 1}), "k", [1, 4], quantity)
    np.testing.assert_allclose(study.table["value"], right, rtol=1e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: relaxation_modes(SDE("sin(t) - x", Brownian(1), Point(0))), "without t"),
        (lambda: relaxation_modes(SDE("-3tanh(x)", Brownian(1), Point(0))), "continuous.* 3 modes"),
        (lambda: relaxation_modes(SDE("0", Brownian(1), Point(1), walls=[Absorbing(low=0)])), "continuous"),
        (lambda: relaxation_modes(SDE(["-x", "-y", "-z"], Brownian(1), Point([0] * 3))), "one or two dim"),
        (lambda: autocorrelation(SDE("1", Brownian(1), Point(0))), "no stationary law"),
        (lambda: autocorrelation(SDE("-x", Stable(1.5), Point(0))), "too heavy"),
        (lambda: autocorrelation(TRAP, "2"), "constant"),
        (lambda: feynman_kac(TRAP, "log(x)", 1), "undefined"),
        (lambda: feynman_kac(TRAP, "x", 1)(0, 2), "between 0 and t_end"),
        (lambda: bridge(STOCK, -1, 1), "cannot be reached"),
        (lambda: bridge(TRAP, 200, 1), "cannot be reached"),
        (lambda: bridge(TRAP, 1, 1).at(1), "strictly between"),
        (
            lambda: first_passage(
                SDE("0", Brownian(1), Point(0), walls=[Absorbing(low=-1, high=1)])
            ).mean_from(2),
            "not between",
        ),
    ],
)
def test_what_does_not_suit_is_refused_by_name(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_each_result_is_drawn():
    walled = SDE("1", Brownian(1), Point(0), walls=[Absorbing(low=-1, high=1)])
    results = [
        relaxation_modes(RING),
        autocorrelation(TRAP),
        feynman_kac(TRAP, "x", 1),
        bridge(walled, 0.5, 1),
        first_passage(walled),
    ]
    titles = [chart.title for result in results for chart in charts(result)]
    assert {"Rates", "Spectrum of x", "Value", "Bridge of x", "Committor", "Mean exit time"} <= set(titles)
    assert all(psdviz.plot(result) for result in results)


def test_hestons_call_with_a_variance_that_reaches_zero():
    """Fang and Oosterlee (2008) give the price."""
    noise = Brownian([["sqrt(y)", 0], ["-0.5711*0.5751*sqrt(y)", "sqrt(1 - 0.5711^2)*0.5751*sqrt(y)"]])
    heston = SDE(["-y/2", "1.5768(0.0398 - y)"], noise, Point([0, 0.0175]), walls=[Reflecting(low=0, axis=1)])
    call = feynman_kac(heston, "100max(exp(x) - 1, 0)", 1, tol=2e-2)
    assert call([0, 0.0175]) == pytest.approx(5.785155, rel=1e-3)
    law = psdviz.solve(heston, 1, tol=1e-2).at(1)
    assert law.expect(lambda x: 100 * np.expm1(x[:, 0]).clip(min=0)) == pytest.approx(5.785155, rel=3e-3)


def test_an_expectation_under_stable_noise_in_the_plane():
    """The payoff's Fourier transform, times the characteristic function of a stable law."""
    starts, k = np.array([[0, 0], [1, 0.5], [-1, 1]]), np.linspace(0, 10, 4001)[:, None]
    waves = special.j0(k * np.linalg.norm(starts, axis=1) / np.e)
    spectrum = k * np.exp(-(k**2) / 2 - k**1.5 * (1 - np.exp(-1.5)) / 1.5)
    sde = SDE(["-x", "-y"], Stable(1.5), Normal([0, 0], 1))
    value = feynman_kac(sde, "exp(-(x^2 + y^2)/2)", 1, tol=1e-2)
    assert value.converged
    exact = integrate.trapezoid(spectrum * waves, k, axis=0)
    np.testing.assert_allclose(value(starts), exact, rtol=1e-3)
