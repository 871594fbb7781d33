"""The SDE lab."""

from psdviz.dashboard.sde.lab import SDELab

__all__ = ["SDELab"]
