"""Stationary densities on a grid."""
