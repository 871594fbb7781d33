"""Charts of solutions, laws, exits, paths and the SDE studies. Importing the modules registers them."""

from psdviz.plots.sde import (  # noqa: F401
    dynamics,
    exits,
    inference,
    laws,
    many,
    many_costs,
    models,
    paths,
    solutions,
    studies,
    sweeps,
)
