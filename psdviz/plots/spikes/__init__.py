"""Charts of spike recovery. Importing a module registers its charts."""

from psdviz.plots.spikes import decays, mixtures, operators, peaks, recoveries, studies, tones

__all__ = ["decays", "mixtures", "operators", "peaks", "recoveries", "studies", "tones"]
