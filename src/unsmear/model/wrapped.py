"""An error model that alters another."""

from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar

import attrs

from unsmear.arrays import Array, Indices
from unsmear.exceptions import InputError
from unsmear.model.columns import labels_of
from unsmear.model.error_model import ErrorModel, Pooling
from unsmear.model.lazy import as_lazy
from unsmear.model.vectors import as_values

Inner = TypeVar("Inner", bound=ErrorModel)
Kind = TypeVar("Kind")


@attrs.frozen(eq=False)
class Wrapped(ErrorModel, Generic[Inner]):
    """Its parameters are those of `error` and its own, so rows are taken, binned and streamed as one."""

    error: Inner

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.error, ErrorModel):
            raise InputError(f"error must be an error model, such as Normal(sd=1), not {self.error!r}.")
        if self.error.value_axes:
            raise InputError(
                f"Only single numbers can be {self.name}, and {self.error.name} errors are of vectors."
            )
        if set(self.parameter_names()) & set(self.error.parameters):
            raise InputError(f"The error is already {self.name}. Wrap it only once.")
        for name in self.parameter_names():
            given = getattr(self, name)
            self.labels[name] = labels_of(given)
            object.__setattr__(self, name, as_lazy(name, given) or as_values(name, given, self.axes_of(name)))
        self.labels.update(self.error.labels)
        # The inner error checked itself when it was made. Since then bins may have averaged its whole numbers.
        if not self.is_lazy:
            self.check_parameters()

    @property
    def parameters(self) -> dict[str, Array]:
        return {**self.error.parameters, **super().parameters}

    @property
    def pooled(self) -> tuple[str, ...]:  # type: ignore[override]
        return (*self.error.pooled, *self.parameter_names())

    def check_observations(self, x: Array) -> None:
        self.error.check_observations(x)

    def around(self, error: ErrorModel) -> ErrorModel:
        """The same alteration of another error."""
        return attrs.evolve(self, error=error)  # type: ignore[arg-type]

    def rebuilt(self, parameters: dict[str, Any]) -> Self:
        aliases = {field.name: field.alias for field in attrs.fields(type(self))}
        own = {aliases[name]: parameters[name] for name in self.parameter_names() if name in parameters}
        inner = {name: values for name, values in parameters.items() if name in self.error.parameters}
        return attrs.evolve(self, error=self.error.rebuilt(inner), **own)

    def with_parameters(self, parameters: dict[str, Array]) -> Self:
        if not parameters:
            return self
        own = {name: parameters[name] for name in self.parameter_names() if name in parameters}
        error = self.error.with_parameters({k: v for k, v in parameters.items() if k not in own})
        return super().with_parameters({**own, "error": error})  # type: ignore[dict-item]


@attrs.frozen(eq=False)
class Altered(Wrapped[ErrorModel]):
    """A wrapper that is not additive, whose rows lie where those of `error` do and are binned like them."""

    @property
    def domain(self) -> tuple[float, float]:  # type: ignore[override]
        return self.error.domain

    @property
    def pooled(self) -> tuple[str, ...]:  # type: ignore[override]
        return self.error.pooled

    def centre(self, x: Array) -> Array:
        return self.error.centre(x)

    def resolution(self, x: Array) -> Array:
        return self.error.resolution(x)

    def variance(self, x: Array) -> Array:
        return self.error.variance(x)

    def kinks(self, x: Array) -> Array:
        return self.error.kinks(x)

    def pooling(self, x: Array) -> Indices | Pooling:
        return self.error.pooling(x)

    def position(self, x: Array) -> Array:
        return self.error.position(x)

    def observation(self, position: Array) -> Array:
        return self.error.observation(position)

    def position_sd(self) -> Array | None:
        return self.error.position_sd()


def unwrapped(error: ErrorModel) -> ErrorModel:
    """The error inside all the wrappers."""
    return unwrapped(error.error) if isinstance(error, Wrapped) else error


def layer(error: ErrorModel, kind: Callable[..., Kind]) -> Kind | None:
    """The outermost error of this class, among `error` and those inside it."""
    if isinstance(error, kind):  # type: ignore[arg-type]
        return error  # type: ignore[return-value]
    return layer(error.error, kind) if isinstance(error, Wrapped) else None


def replaced(
    error: ErrorModel, kind: Callable[..., Kind], change: Callable[[Kind], ErrorModel]
) -> ErrorModel:
    """`error`, with that `layer` changed if it has one."""
    if isinstance(error, kind):  # type: ignore[arg-type]
        return change(error)  # type: ignore[arg-type]
    return error.around(replaced(error.error, kind, change)) if isinstance(error, Wrapped) else error
