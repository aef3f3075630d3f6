"""Several `--value` columns: each row is a vector, or with `--kappa` a direction."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
import pandas as pd

from unsmear.cli.settings import names_column
from unsmear.cli.wrappers import PARAMETERS
from unsmear.error_models import MultivariateNormal, VonMisesFisher
from unsmear.exceptions import InputError, refuse_rows
from unsmear.model.error_model import ErrorModel
from unsmear.tables.columns import Column

# The options that describe the error of a single number.
FOR_NUMBERS = (
    "ratio",
    "limits",
    "scale",
    "df",
    "cv",
    "exposure",
    "trials",
    "error_option",
    "noise",
    "replicate",
    "subject",
    "later",
    "selected",
    *PARAMETERS,
)


def is_for_vectors(options: dict[str, Any]) -> bool:
    """Whether --value was repeated. If not, the options that need that are refused."""
    if isinstance(options["value"], tuple):
        return True
    repeated = any(isinstance(options[name], tuple) for name in ("sd", "variance"))
    if (
        repeated
        or options["kappa"]
        or options["correlation"]
        or options["error"] in (MultivariateNormal.name, VonMisesFisher.name)
    ):
        raise InputError("This error is for vectors. Give --value once for each coordinate.")
    return False


@attrs.frozen(eq=False)
class VectorError:
    """The options' error for vectors. Each of its numbers is a constant or a column."""

    options: dict[str, Any]
    sizes: tuple[str, ...]
    """The text of --kappa, or of each coordinate's --sd or --variance."""

    @classmethod
    def of(cls, options: dict[str, Any]) -> "VectorError":
        """Check the options."""
        names = options["value"]
        if used := [name for name in FOR_NUMBERS if options.get(name)]:
            raise InputError(
                f"--{used[0].replace('_', '-')} is for a single --value, and cannot be used with vectors."
            )
        given = [options[name] for name in ("sd", "variance", "kappa") if options[name] is not None]
        if len(given) != 1 or (options["kappa"] and options["correlation"]):
            raise InputError("Vectors need one of --sd and --variance, and directions need --kappa alone.")
        known = (VonMisesFisher.name,) if options["kappa"] else ("normal", MultivariateNormal.name)
        if options["error"] not in (None, *known):
            raise InputError(
                f"These options give {known[-1]} errors, not {options['error']}. Leave out --error."
            )
        sizes = (
            given[0] if isinstance(given[0], tuple) else (given[0],) * (1 if options["kappa"] else len(names))
        )
        if not options["kappa"] and len(sizes) != len(names):
            raise InputError(
                f"There are {len(names)} values and {len(sizes)} error sizes. Give one for each, or one for all."
            )
        for first, second, _ in options["correlation"]:
            if first == second or not {first, second} <= set(names):
                raise InputError(f"--correlation {first} {second} must name two of the --value columns.")
        return cls(options, sizes)

    @property
    def columns(self) -> dict[str, Column]:
        """What to read, by the name of the argument that it goes into."""
        texts = [*self.sizes, *(text for _, _, text in self.options["correlation"])]
        names = tuple(text for text in dict.fromkeys(texts) if names_column(text))
        found = {"x": self.options["value"]} | ({self._argument: names} if names else {})
        return {
            key: Column(own, derive=lambda *values: np.column_stack(values)) for key, own in found.items()
        }

    @property
    def _argument(self) -> str:
        return "kappa" if self.options["kappa"] else "cov" if self.options["correlation"] else "sd"

    def create(self, values: Mapping[str, Any]) -> tuple[pd.DataFrame, ErrorModel]:
        """The observations with their labels, and their error."""
        options, names, key = self.options, list(self.options["value"]), self._argument
        x = pd.DataFrame(values["x"], columns=names)
        read = dict(zip(self.columns[key].names, values[key].T, strict=True)) if key in values else {}

        def numbers(text: str) -> np.ndarray:
            return np.broadcast_to(read[text] if text in read else float(text), len(x))

        size = np.column_stack(list(map(numbers, self.sizes)))
        if options["kappa"]:
            return x, VonMisesFisher(size[:, 0])
        # A negative variance keeps its sign, so that it is refused.
        sd = np.copysign(np.sqrt(np.abs(size)), size) if options["variance"] else size
        if not options["correlation"]:
            return x, MultivariateNormal(sd=sd)
        cov = (sd * np.abs(sd))[:, :, None] * np.eye(len(names))
        for first, second, text in options["correlation"]:
            j, k, r = names.index(first), names.index(second), np.asarray(read.get(text, text), float)
            name = text if text in read else "--correlation"
            refuse_rows(name, r, np.abs(r) >= 1, "is too large", "A correlation lies between -1 and 1.")
            cov[:, j, k] = cov[:, k, j] = r * sd[:, j] * sd[:, k]
        return x, MultivariateNormal(cov=cov)


def by_coordinate(columns: Mapping[str, np.ndarray], names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """The columns of a posterior, each split into one for each coordinate, such as `lfsr_liver`."""
    return {
        name if values.ndim == 1 else f"{name}_{label}": values if values.ndim == 1 else values[:, j]
        for name, values in columns.items()
        for j, label in enumerate(names)
    }
