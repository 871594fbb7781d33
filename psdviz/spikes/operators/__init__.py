"""Measurement operators, their limit kernels and their Fisher–Rao geometry."""
