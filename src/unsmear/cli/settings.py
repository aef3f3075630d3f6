"""Reads the text of options: numbers, names of columns, and plugins' settings written as NAME=VALUE."""

import ast
import re
from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeAlias

from unsmear.exceptions import InputError
from unsmear.interfaces.estimator import MixingEstimator
from unsmear.registry.discovery import installed

Decorator: TypeAlias = Callable[[Callable[..., None]], Callable[..., None]]

WORDS = {"true": True, "false": False, "none": None, "null": None, "inf": float("inf"), "-inf": -float("inf")}


def together(*options: Decorator) -> Decorator:
    """One decorator that adds all these options to a command, in this order."""
    return lambda command: reduce(lambda decorated, option: option(decorated), reversed(options), command)


def one_or_several(context: Any, option: Any, given: tuple[str, ...]) -> Any:
    """An option's only value, or all of them if it was repeated."""
    return given if len(given) > 1 else next(iter(given), None)


def split_settings(settings: Iterable[str]) -> dict[str, str]:
    """The text of each value, by name."""
    pairs = {}
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"Write an option as NAME=VALUE, not {setting!r}.")
        pairs[name.strip().replace("-", "_")] = value.strip()
    return pairs


def parse_value(text: str) -> Any:
    """A number, a truth value, none or a list if it reads as one, and otherwise the text itself."""
    if text.lower() in WORDS:
        return WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text


def names_column(text: str) -> bool:
    """Whether an option that takes a column or a number was given a column."""
    return not isinstance(parse_value(text), int | float)


def parse_estimator(text: str, options: Iterable[str] = ()) -> MixingEstimator:
    """An estimator from "NAME OPTION=VALUE ...", and any further options."""
    name, *settings = re.split(r"\s+(?=[\w-]+=)", text.strip())
    values = {key: parse_value(value) for key, value in split_settings([*settings, *options]).items()}
    return installed().estimators.create(name, values)
