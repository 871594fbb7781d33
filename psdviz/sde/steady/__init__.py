"""Stationary laws."""

from psdviz.sde.steady.stationary import stationary

__all__ = ["stationary"]
