"""Argument checks, progress, studies and threading: what every package needs, and no mathematics."""
