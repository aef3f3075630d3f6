"""Normal and Laplace errors. Their size is always an sd, which may be given by position."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np
from scipy.special import ndtr

from unsmear.arrays import Array
from unsmear.error_models.scale_family import ScaleFamily
from unsmear.error_models.student import EstimatedNormal
from unsmear.model.chances import log_normal_chance
from unsmear.model.error_model import per_row

SQRT_2 = math.sqrt(2)


@attrs.frozen(eq=False)
class Normal(ScaleFamily):
    """Normal errors with standard deviation `sd`. If that was itself estimated, give its degrees of freedom `df`."""

    name: ClassVar[str] = "normal"

    sd: Array = attrs.field(converter=per_row)
    scale: None = attrs.field(default=None, init=False, repr=False)
    df: Array | None = attrs.field(converter=per_row, default=None, kw_only=True, repr=False)

    def __new__(cls, sd: Any = None, *others: Any, df: Any = None, **keywords: Any) -> Any:
        # Such errors are not normal given their sd, so nothing may take them for this class.
        return object.__new__(cls) if df is None else EstimatedNormal(sd=sd, df=df)

    @property
    def parameters(self) -> dict[str, Array]:
        return {name: values for name, values in super().parameters.items() if name != "df"}

    def log_chance(self, lower: Array, upper: Array, theta: Array) -> Array:
        with np.errstate(all="ignore"):
            return log_normal_chance((lower - theta) / self.sd, (upper - theta) / self.sd)

    def log_pdf(self, e: Array) -> Array:
        # Most of a large fit's time is spent here, so the scaling is fused with the formula, in place.
        log = np.asarray(e * (1 / (SQRT_2 * self.sd)))
        with np.errstate(over="ignore"):
            log *= log
        return np.asarray(np.subtract(-np.log(self.sd * math.sqrt(2 * math.pi)), log, out=log))

    def _log_pdf(self, z: Array) -> Array:
        return -(z * z + math.log(2 * math.pi)) / 2

    def _cdf(self, z: Array) -> Array:
        return np.asarray(ndtr(z))

    def _characteristic(self, t: Array) -> Array:
        return np.exp(-0.5 * t**2)

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal(size)


@attrs.frozen(eq=False)
class Laplace(ScaleFamily):
    """Laplace (double exponential) errors with standard deviation `sd`, so of scale sd / sqrt(2)."""

    name: ClassVar[str] = "laplace"

    sd: Array = attrs.field(converter=per_row)
    scale: None = attrs.field(default=None, init=False, repr=False)

    def _log_pdf(self, z: Array) -> Array:
        return np.abs(z) * -SQRT_2 - math.log(SQRT_2)

    def _cdf(self, z: Array) -> Array:
        tail = 0.5 * np.exp(np.abs(z) * -SQRT_2)
        return np.where(z < 0, tail, 1 - tail)

    def _characteristic(self, t: Array) -> Array:
        return 1 / (1 + 0.5 * t**2)

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        return rng.laplace(scale=1 / SQRT_2, size=size)

    def _pointed(self) -> bool:
        return True
