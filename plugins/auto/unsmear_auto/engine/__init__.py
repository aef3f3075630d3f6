"""Bayesian averaging over models of a distribution, all held as masses on one grid."""

from unsmear_auto.engine.building import grid_of
from unsmear_auto.engine.effort import BRIEF
from unsmear_auto.engine.grid import Axis, Grid
from unsmear_auto.engine.growth import Growth
from unsmear_auto.engine.mixtures import NORMAL_KERNEL, SHARED, Kernel, Mixture
from unsmear_auto.engine.modes import Batch, Mode, NormalPrior, find_modes
from unsmear_auto.engine.posterior import Average, Posterior, resampled
from unsmear_auto.engine.sampling import linear_draws, sample_fits
from unsmear_auto.engine.search import NEGLIGIBLE, Candidate, Fit, search

__all__ = [
    "BRIEF",
    "NEGLIGIBLE",
    "NORMAL_KERNEL",
    "SHARED",
    "Average",
    "Axis",
    "Batch",
    "Candidate",
    "Fit",
    "Grid",
    "Growth",
    "Kernel",
    "Mixture",
    "Mode",
    "NormalPrior",
    "Posterior",
    "find_modes",
    "grid_of",
    "linear_draws",
    "resampled",
    "sample_fits",
    "search",
]
