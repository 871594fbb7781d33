"""The views of an equation's generator: its modes, its bridges and its backward equation."""
