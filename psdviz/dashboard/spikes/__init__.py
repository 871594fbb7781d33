"""The Spike lab."""

from psdviz.dashboard.spikes.lab import SpikeLab

__all__ = ["SpikeLab"]
