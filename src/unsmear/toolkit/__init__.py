"""What plugins share. With the names in `unsmear` itself, this is all of the core that they may import."""

from unsmear.arrays import Array, Indices, Mask, blocks, gauss_rule, weighted_quantile
from unsmear.data.cells import EDGE_OFFSET
from unsmear.exceptions import refuse_rows
from unsmear.fitting.running import run_estimator
from unsmear.inference.marginal import log_marginal
from unsmear.interfaces.error_model import Freedom, per_row
from unsmear.interfaces.estimator import COVERAGE
from unsmear.options import number
from unsmear.toolkit.error_classes import ErrorClasses
from unsmear.toolkit.grids import resolving_grid
from unsmear.toolkit.likelihoods import interval_log_likelihood, scaled_likelihood
from unsmear.toolkit.weights import mixture_weights, weight_step

__all__ = [
    "COVERAGE",
    "EDGE_OFFSET",
    "Array",
    "ErrorClasses",
    "Freedom",
    "Indices",
    "Mask",
    "blocks",
    "gauss_rule",
    "interval_log_likelihood",
    "log_marginal",
    "mixture_weights",
    "number",
    "per_row",
    "refuse_rows",
    "resolving_grid",
    "run_estimator",
    "scaled_likelihood",
    "weight_step",
    "weighted_quantile",
]
