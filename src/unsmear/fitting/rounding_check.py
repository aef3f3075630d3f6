"""Checks that any rounding of the measurements is small beside their stated error."""

import numpy as np

from unsmear.data.problem import Problem

# Rounding is worth a note once its variance is this share of a typical row's.
NOTICEABLE = 0.05


def coarse_rounding(problem: Problem) -> str | None:
    """A note on the rounding, if it is coarse."""
    if problem.rounding is None:
        return None
    step = problem.rounding.step
    if step / np.sqrt(12 * NOTICEABLE) < np.median(problem.sample.resolution):
        return None
    return (
        f"The observations are rounded to steps of {step:.4g}, which is coarse beside their error. Rows' intervals "
        f"leave the rounding out, so they are too narrow. For `posterior` alone, add {step**2 / 12:.3g} to the "
        "error's variance."
    )
