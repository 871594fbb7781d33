"""Blurred peaks, in a signal or an image."""
