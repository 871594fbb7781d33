"""Charts of solutions, laws, paths and the SDE studies. Importing the modules registers them."""

from psdviz.plots.sde import laws, models, paths, solutions, studies  # noqa: F401
