"""Many directions as a few weighted ones."""

import numpy as np
import pandas as pd

import unsmear
from unsmear.toolkit import log_classes

FEWEST_ROWS = 2000
# A group's extent in resolutions, and in the log of the resolution.
WIDTH, LOG_WIDTH = 0.2, 0.025


def binned(rows: unsmear.Observations) -> unsmear.Observations:
    """One row at the mean of each group of rows that are nearly the same."""
    if len(rows) < FEWEST_ROWS:
        return rows
    # Beyond a radian, it is the sphere's curvature that limits a group.
    x, weights, unit = rows.centre, rows.weights, np.minimum(rows.resolution, 1)
    kind = log_classes(unit, LOG_WIDTH)
    keys = pd.DataFrame(np.c_[np.floor(x / (WIDTH * unit.min() * np.exp(LOG_WIDTH * kind))[:, None]), kind])
    keys["vagueness"] = log_classes(rows.resolution, LOG_WIDTH)
    group = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
    total = np.bincount(group, weights).astype(np.float64)

    def average(values: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(group, weights * values) / total)

    mean = np.column_stack([average(column) for column in x.T])
    within = average(((x - mean[group]) ** 2).sum(axis=1)) / (x.shape[1] - 1)
    # The means scatter less than their rows did, so their errors are smaller by as much.
    kappa = 1 / (average(rows.resolution**2) - within)
    error = rows.error.with_parameters({"kappa": kappa})
    return unsmear.Observations(error.centre(mean), error, total)
