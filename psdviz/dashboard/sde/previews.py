"""What the SDE lab's views draw while a control is held."""

from psdviz.dashboard.record import Record, cached_value
from psdviz.dashboard.scene import Scene
from psdviz.dashboard.sde import problem, recipes
from psdviz.dashboard.sde.scenes import stationary_cards
from psdviz.dashboard.state import Settings
from psdviz.plots.chart import Chart
from psdviz.plots.sde import exits, laws, previews, solutions
from psdviz.plots.sde.film import Film
from psdviz.sde import Solution
from psdviz.sde.methods.options import Options
from psdviz.sde.preview import Preview, preview
from psdviz.sde.solve import fit

ROUGH = 0.02  # a tolerance at which the picture is still right
FRAMES = 9  # of a curve over time
EARLIEST = 0.02  # of the horizon, since a start may be a point
MOST_SAMPLES = 50_000


def law(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    if quick := _on_a_line(settings, record):
        on_screen = _by_title(shown)
        density = previews.density(
            quick, max(settings.position, EARLIEST) * settings.t_end, on_screen["Density"]
        )
        return [density, previews.survival(quick, on_screen["Survival"])] if quick.sde.absorbs else [density]
    solution, exact = _solution(settings, record)
    film = _still(solution, settings)
    # Only the samples' own controls leave the solution as it is.
    drawn = [laws.Sampled.of(film, 0, min(settings.samples, MOST_SAMPLES), settings.seed)] if exact else []
    charts = laws.film_charts(film, samples=drawn, sde=solution.sde)
    return [*charts, exits.survival_chart(solution)] if solution.sde.absorbs else charts


def tails(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    solution, _ = _solution(settings, record)
    film = _still(solution, settings)
    return [laws.tails_chart(film)] if laws.has_tails(film) else laws.film_charts(film, sde=solution.sde)[:1]


def quantities(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    if quick := _on_a_line(settings, record):
        centre, chance, *_ = _by_title(shown).values()
        interval = solutions.bounds(problem.interval(settings))
        return [previews.centre_and_spread(quick, centre), previews.probability(quick, interval, chance)]
    solution, _ = _solution(settings, record)
    film = Film.of(solution, FRAMES)
    charts = (
        solutions.moments_chart(solution, film),
        solutions.probability_chart(film, problem.interval(settings)),
    )
    return [solutions.without_cursor(chart) for chart in charts]


def stationary(settings: Settings, record: Record, shown: Scene) -> list[Chart]:
    film = Film([record.run(recipes.stationary(rough(settings), record))])
    sde = record.run(recipes.equation(settings, record)) if problem.has_walls(settings) else None
    return stationary_cards(laws.film_charts(film, sde=sde))


def rough(settings: Settings) -> Settings:
    return Settings({**settings, "tol": max(settings.tol, ROUGH)})


def _on_a_line(settings: Settings, record: Record) -> Preview | None:
    """The quickest way, where it applies and the result itself is not at hand."""
    solve = recipes.solve(settings, record)
    if settings.mode != "auto" or cached_value(solve.solution):
        return None
    sde = record.run(solve.sde)
    if sde.dim > 1 or any(wall.moves for wall in sde.boundaries.values()):
        return None
    try:
        return preview(sde, settings.t_end, record.job.progress)
    except ValueError:
        return None  # a moving grid may do it, or else says why not


def _by_title(shown: Scene) -> dict[str, Chart]:
    return {card.title: card for card in shown.cards if isinstance(card, Chart)}


def _still(solution: Solution, settings: Settings) -> Film:
    t = problem.time_at(solution, settings.position)
    return Film([solution.at(t)], [t])


def _solution(settings: Settings, record: Record) -> tuple[Solution, bool]:
    """And whether it is the result itself. A model that is set by hand is fitted as it will be."""
    solve = recipes.solve(settings, record)
    if known := cached_value(solve.solution):
        return known, True
    sde, report = record.run(solve.sde), record.job.progress
    given = problem.solve_options(settings) if settings.mode == "hand" else {"solver": "low-rank"}
    m, eta, domain, windows = map(given.get, ("m", "eta", "domain", "windows"))
    options = Options.checked(sde.dim, m, eta, domain, windows, given.get("solver", "auto"))
    return fit(sde, settings.t_end, rough(settings).tol, options, report, verify=False), False
