"""Fit one space-time PSD model to each time window."""
