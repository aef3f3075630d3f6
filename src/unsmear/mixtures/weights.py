"""Maximum-likelihood weights for a mixture of fixed components.

With counts w, n = sum(w) and marginals f = mass @ L, maximising sum(w log f) - n sum(mass) over
mass >= 0 gives masses that sum to one without a constraint. Each Newton step is then a non-negative
least-squares problem, as in Wang (2007).
"""

import numpy as np
from scipy.linalg import lapack

from unsmear.arrays import Array

# Relative to the Hessian's diagonal. It shortens steps along ties, and does not move the optimum.
RIDGE = 1e-12
# The quadratic model underrates the cost of starving a row, and Newton steps only double it again.
LEAST_SHARE_KEPT = 0.1
HALVINGS = 40
MOST_STEPS = 500
FIRST_COMPONENTS = 24


def weight_step(
    likelihood: Array, counts: Array, mass: Array, marginal: Array, n: float, lift: Array | float = 0.0
) -> Array:
    """Better masses, or the same ones if no step helps.

    `marginal` is `mass @ likelihood`, plus the part of any components that are held fixed.
    `lift @ mass` is added to the objective.
    """
    from scipy.optimize import nnls

    root = likelihood * (np.sqrt(counts) / marginal)
    gradient = root @ np.sqrt(counts) - n + lift
    hessian = root @ root.T
    # A component that hardly any row can see still needs curvature enough to keep its step finite.
    scale = np.sqrt(np.maximum(hessian.diagonal(), RIDGE * n))
    hessian /= np.outer(scale, scale)
    np.fill_diagonal(hessian, 1 + RIDGE * len(mass))
    factor, _ = lapack.dpotrf(hessian)
    target = factor @ (mass * scale) + lapack.dtrtrs(factor, gradient / scale, trans=1)[0]
    proposal: Array = nnls(factor, target, maxiter=30 * len(mass) + 100)[0] / scale

    step = proposal - mass
    change = (step @ likelihood) / marginal
    size = (1 - LEAST_SHARE_KEPT) / max(-change.min(), 1 - LEAST_SHARE_KEPT)
    for _ in range(HALVINGS):
        if (
            counts @ np.log1p(size * change) + size * np.sum((lift - n) * step)
            >= size * (gradient @ step) / 4
        ):
            return proposal if size == 1 else mass + size * step
        size /= 2
    return mass


def mixture_weights(likelihood: Array, counts: Array, tolerance: float = 1e-4) -> tuple[Array, float]:
    """The masses that maximise `counts @ log(mass @ likelihood)`, and a bound on the shortfall.

    `likelihood` has shape (component, row), with similar components next to each other.
    It stops once the bound is under `tolerance`.
    """
    n = float(counts.sum())
    mass = _first_masses(likelihood, counts) / n
    for _ in range(MOST_STEPS):
        marginal = mass @ likelihood
        gain = likelihood @ (counts / marginal) / n
        gap = max(n * float(np.log(gain.max())), 0.0)
        if gap <= tolerance:
            break
        # Only the components in use and the peaks of the gain take part, which keeps the steps small.
        padded = np.pad(gain, 1)
        active = (mass > 0) | (gain >= np.maximum(np.maximum(padded[2:], padded[:-2]), 1))
        mass[active] = weight_step(likelihood[active], counts, mass[active], marginal, n)
        mass /= mass.sum()
    return mass, gap


def _first_masses(likelihood: Array, counts: Array) -> Array:
    """Each row goes to its best component, or to the best of a few if that serves nearly as well."""
    stride = max(len(likelihood) // FIRST_COMPONENTS, 1)
    choice = stride * likelihood[::stride].argmax(axis=0)
    poor = np.flatnonzero(likelihood[choice, np.arange(counts.size)] < likelihood.max(axis=0) / 100)
    choice[poor] = likelihood[:, poor].argmax(axis=0)
    return np.bincount(choice, counts, len(likelihood)).astype(np.float64)
