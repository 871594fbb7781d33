"""The lab for 4 to 20 dimensions."""

from psdviz.dashboard.many.lab import ManyDimLab

__all__ = ["ManyDimLab"]
