"""The priors, as the user states them or as they are chosen from the data. All is in standard units."""

import math

import attrs
import numpy as np

from unsmear.toolkit import Array
from unsmear_dirichlet.kernels import Kernel
from unsmear_dirichlet.model.sample import Sample

# The kernel's sd is log-normal about the typical value, within the bounds.
TYPICAL_KERNEL_SD = 0.55
LOG_SCALE_SD = 0.5
KERNEL_SD_BOUNDS = (0.03, 4.0)
# Between tabulated scales. The spline through them is then good to about 1e-4.
SCALE_RATIO = 1.3
# The shape and rate of a gamma law. With a vaguer one, the scale mixes several times more slowly.
CONCENTRATION_PRIOR = (6.0, 1.5)
# In typical resolutions: how far the base measure goes beyond the data.
BASE_MARGIN = 1.0
# The base density is the data's to this power: wider, so that tails get atoms, but low in long gaps.
BASE_POWER = 0.5


@attrs.frozen(kw_only=True)
class Priors:
    """A scale or concentration of None has a prior."""

    kernel: Kernel | None
    scale: float | None
    concentration: float | None
    base: tuple[float, float]
    base_is_uniform: bool
    lightest: float

    @property
    def scale_varies(self) -> bool:
        """Whether there is a kernel whose scale has a prior."""
        return self.kernel is not None and self.scale is None

    def scale_prior(self, narrowest_cell: float) -> tuple[Array, tuple[float, float]]:
        """Knots for the log of the scale, and the mean and sd of its prior."""
        if self.kernel is None or self.scale is not None:
            fixed = math.log(self.scale or 1.0)
            return np.array([fixed - 1, fixed + 1]), (fixed, 0.0)
        # Tight clusters need a kernel as narrow as their cells.
        sds = np.array([min(KERNEL_SD_BOUNDS[0], narrowest_cell / 2), TYPICAL_KERNEL_SD, KERNEL_SD_BOUNDS[1]])
        low, typical, high = np.log(sds / math.sqrt(self.kernel.variance))
        steps = math.ceil((high - low) / math.log(SCALE_RATIO))
        return np.linspace(low, high, steps + 1), (float(typical), LOG_SCALE_SD)

    def concentration_prior(self) -> tuple[float, float]:
        """A shape and a rate, which are zero for a fixed concentration."""
        return CONCENTRATION_PRIOR if self.concentration is None else (0.0, 0.0)

    def base_cdf(self, nodes: Array, data_density: Array) -> Array:
        """The base measure's cdf at nodes that span it."""
        height = 1.0 if self.base_is_uniform else (data_density[1:] + data_density[:-1]) ** BASE_POWER
        cumulative = np.r_[0, np.cumsum(height * np.diff(nodes))]
        return np.asarray(cumulative / cumulative[-1])


def default_base(sample: Sample, support: tuple[float, float]) -> tuple[float, float]:
    """The data's extent with a margin, moved inside the support."""
    margin = BASE_MARGIN * sample.resolution_quantile(0.5)
    bounds = sample.standard(support)
    lower, upper = np.clip(sample.extent(), *bounds)
    # Data with tiny errors can all be equal, and still leave the base some width.
    margin = max(margin, KERNEL_SD_BOUNDS[0])
    return float(max(lower - margin, bounds[0])), float(min(upper + margin, bounds[1]))
