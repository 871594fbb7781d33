"""The linear Fokker–Planck solver, on adaptive moving grids. It knows no PSD model.

Its result, the pilot, tells a method where the law is and how fine a model it needs, and measures the
model's error.
"""
