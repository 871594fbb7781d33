"""The Data lab."""

from psdviz.dashboard.data.lab import DataLab

__all__ = ["DataLab"]
