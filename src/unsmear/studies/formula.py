"""Arithmetic on named columns, written as text. It is interpreted here, so a study file cannot run code by it."""

import ast
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from unsmear.arrays import Array
from unsmear.exceptions import InputError, unknown_name
from unsmear.studies.identity import seed_from


def _effect(column: pd.Categorical) -> Array:
    """A standard normal number for each category, the same in every sample."""
    labels = column.categories
    return np.take(np.random.default_rng(seed_from(*labels)).standard_normal(len(labels)), column.codes)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "sin": np.sin,
    "expit": expit,
    "effect": _effect,
}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
ALLOWED = f"It may hold numbers, names, + - * / **, comparisons, and {', '.join(FUNCTIONS)}."


def names_in(text: str) -> set[str]:
    """The columns that a formula mentions. Other text has none."""
    try:
        tree = ast.parse(text.strip(), mode="eval")
    except (SyntaxError, ValueError):
        return set()
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - set(FUNCTIONS)


def evaluated(text: str, columns: Mapping[str, Any]) -> Any:
    """The formula's value. A comparison counts as 0 or 1."""
    try:
        with np.errstate(all="ignore"):
            return _value(ast.parse(text.strip(), mode="eval").body, columns)
    except InputError:
        raise
    except (SyntaxError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"Cannot work out {text!r}. {ALLOWED} A category enters as region == 'north', or as effect(region)."
        ) from None


def _value(node: ast.expr, columns: Mapping[str, Any]) -> Any:
    def number(operator: ast.AST, *operands: ast.expr) -> Any:
        return 1.0 * OPERATORS[type(operator)](*(1.0 * _value(each, columns) for each in operands))

    match node:
        case ast.Constant(str() | int() | float() as value):
            return value
        case ast.Name(name):
            if name not in columns:
                raise unknown_name("name in a formula:", name, columns)
            return columns[name]
        case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
            return number(operator, operand)
        case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]) if (
            type(operator) in OPERATORS
        ):
            return number(operator, left, right)
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
            return 1.0 * (
                _equal(_value(left, columns), _value(right, columns)) == isinstance(operator, ast.Eq)
            )
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            return FUNCTIONS[name](_value(argument, columns))
    raise SyntaxError


def _equal(column: Any, value: Any) -> Any:
    if isinstance(value, pd.Categorical):
        column, value = value, column
    if isinstance(column, pd.Categorical) and value not in column.categories:
        raise unknown_name("category", value, column.categories)
    return column == value
