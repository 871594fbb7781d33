"""Sums of exponentials."""
