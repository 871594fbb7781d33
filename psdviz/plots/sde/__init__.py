"""Charts of solutions, laws, exits, paths and the SDE studies. Importing the modules registers them."""

from psdviz.plots.sde import exits, laws, many, many_costs, models, paths, solutions, studies, sweeps  # noqa: F401
