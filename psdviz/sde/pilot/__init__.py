"""The pilot: a linear solution on adaptive moving grids, with no cone.

It tells the fit where the law is and how fine a model it needs, and measures the fit's error.
"""
