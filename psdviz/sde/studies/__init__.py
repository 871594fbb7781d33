"""Sweeps of a parameter, or of what sets the error. Each returns a `Study`, which `psdviz.plot` draws.

All take `executor` (any `concurrent.futures` executor), `progress`, `on_update(study so far)`, and `resume`
(the last study that `on_update` got from the same call). The columns `wasserstein` and `cdf_distance` compare
with `reference`; `seconds` is the thread's CPU time.
"""

from psdviz.sde.studies.dimension import cost_against_dimension
from psdviz.sde.studies.methods import error_against_work, laplacian_estimators, linear_against_psd
from psdviz.sde.studies.model_error import (
    convergence_rates,
    drift_table_error,
    error_against_bandwidth,
    error_against_size,
    error_over_time,
)
from psdviz.sde.studies.own_samples import distance_to_samples
from psdviz.sde.studies.parameters import parameter_sweep
from psdviz.sde.studies.sampling import error_against_samples, sampling_precision

__all__ = [
    "convergence_rates",
    "cost_against_dimension",
    "distance_to_samples",
    "drift_table_error",
    "error_against_bandwidth",
    "error_against_samples",
    "error_against_size",
    "error_against_work",
    "error_over_time",
    "laplacian_estimators",
    "linear_against_psd",
    "parameter_sweep",
    "sampling_precision",
]
