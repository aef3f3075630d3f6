"""The options that the three estimators share, and their limits."""

import math
from collections.abc import Iterable

import attrs

import unsmear
from unsmear.toolkit import COVERAGE, number

MOST_CHAINS = 64
MOST_CONCENTRATION = 100.0
LEAST_CONCENTRATION = 1e-3
# Of chains times draws, at a concentration of up to 10. Their atoms then take well under a gigabyte.
MOST_DRAWS = 50_000
MOST_FUNCTIONALS = 100


def _numbers(values: Iterable[float] | float) -> tuple[float, ...]:
    return tuple(map(float, values)) if isinstance(values, Iterable) else (float(values),)


def _optional_numbers(values: Iterable[float] | None) -> tuple[float, ...] | None:
    return None if values is None else _numbers(values)


@attrs.frozen(kw_only=True)
class SamplerOptions(unsmear.MixingEstimator):
    """The plugin's README describes each option."""

    concentration: float | None = attrs.field(
        default=None, validator=number(LEAST_CONCENTRATION, MOST_CONCENTRATION, besides=(None,))
    )
    base: tuple[float, ...] | None = attrs.field(default=None, converter=_optional_numbers)
    lightest_atom: float = attrs.field(default=0.01, validator=number(1e-6, 0.5))
    quantiles: tuple[float, ...] = attrs.field(default=(0.05, 0.5, 0.95), converter=_numbers)
    thresholds: tuple[float, ...] = attrs.field(default=(), converter=_numbers)
    coverage: float = attrs.field(default=COVERAGE, validator=number(0.01, 0.999))
    chains: int = attrs.field(default=4, validator=number(2, MOST_CHAINS, whole=True))
    draws: int = attrs.field(default=500, validator=number(20, MOST_DRAWS, whole=True))
    max_rhat: float = attrs.field(default=1.01, validator=number(1, math.inf))
    min_ess: float = attrs.field(default=400, validator=number(0, MOST_DRAWS))
    max_sweeps: int = attrs.field(default=40_000, validator=number(20, math.inf, whole=True))
    progress: bool = attrs.field(default=True, validator=attrs.validators.instance_of(bool))

    def __attrs_post_init__(self) -> None:
        most_draws = int(MOST_DRAWS / max((self.concentration or 0) / 10, 1))
        base = self.base
        refusals = {
            "base must be two finite numbers in increasing order, such as (-5, 5).": base is not None
            and not (len(base) == 2 and -math.inf < base[0] < base[1] < math.inf),
            "quantiles must lie strictly between 0 and 1.": not all(0 < q < 1 for q in self.quantiles),
            "thresholds must be finite.": not all(map(math.isfinite, self.thresholds)),
            f"Ask for at most {MOST_FUNCTIONALS} quantiles and thresholds.": len(
                self.quantiles + self.thresholds
            )
            > MOST_FUNCTIONALS,
            f"chains times draws is over the limit of {most_draws:,}.": self.chains * self.draws > most_draws,
            "max_sweeps must be at least draws.": self.max_sweeps < self.draws,
            "min_ess must be at most chains times draws. Raise draws.": self.min_ess
            > self.chains * self.draws,
        }
        for message, applies in refusals.items():
            if applies:
                raise unsmear.InputError(message)
