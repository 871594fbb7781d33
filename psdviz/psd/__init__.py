"""Gaussian PSD models in any dimension: their algebra, their samplers and the solver over the PSD cone."""

from psdviz.psd.dense import PSDModel

__all__ = ["PSDModel"]
