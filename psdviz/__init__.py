"""Solve, sample and see SDEs with PSD models; recover spikes off the grid."""
