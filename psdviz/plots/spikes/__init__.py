"""Charts of spike recovery. Importing a module registers its charts."""

from psdviz.plots.spikes import decays, mixtures, operators, recoveries, studies

__all__ = ["decays", "mixtures", "operators", "recoveries", "studies"]
