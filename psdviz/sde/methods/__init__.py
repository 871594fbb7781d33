"""The ways from an equation to PSD models."""
