"""Checks of numeric settings, with one wording for all."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

from unsmear.exceptions import InputError


def check_number(
    name: str,
    value: Any,
    lowest: float,
    highest: float,
    *,
    whole: bool = False,
    besides: tuple[Any, ...] = (),
) -> None:
    """Refuse anything but one finite number in this range, or one of the values `besides`."""
    value = value.item() if isinstance(value, np.ndarray | np.generic) and value.ndim == 0 else value
    if isinstance(value, str | Real | None) and value in besides:
        return
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and lowest <= value <= highest and abs(value) < math.inf:
        return
    low, high = (f"{end:,.10g}" for end in (lowest, highest))
    extent = (
        f" from {low} to {high}" if highest < math.inf else f" of {low} or more" if lowest > -math.inf else ""
    )
    kind = "a whole number" if whole else "one number" if highest < math.inf else "one finite number"
    others = "".join(f", or {other!r}" for other in besides)
    raise InputError(f"{name} must be {kind}{extent}{others}, not {value!r:.60}.")


def check_level(level: Any, name: str = "level") -> None:
    """Refuse anything but a probability strictly between 0 and 1."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise InputError(f"{name} must lie between 0 and 1, such as 0.95, not {level!r}.")


def check_threshold(name: str, value: Any, support: tuple[float, float]) -> None:
    """Refuse a threshold that no true value could reach, which is usually one in the wrong units."""
    check_number(name, value, -math.inf, math.inf)
    if not support[0] <= value <= support[1]:
        hint = f" For {value:g}%, give {value / 100:g}." if support[1] <= 1 < value <= 100 else ""
        raise InputError(
            f"{name} is {value:g}, but the true values lie from {support[0]:g} to {support[1]:g}.{hint}"
        )


def number(
    lowest: float = -math.inf,
    highest: float = math.inf,
    *,
    whole: bool = False,
    besides: tuple[Any, ...] = (),
) -> Callable[[Any, Any, Any], None]:
    """An attrs validator for one finite number in this range, or one of the values `besides`."""
    return lambda _, field, value: check_number(
        field.name, value, lowest, highest, whole=whole, besides=besides
    )
