"""What a fit says about true values that are vectors, and their rows as one long list."""

import numpy as np
import pandas as pd
import xarray as xr

from unsmear.uncertainty.of_vectors import coordinate_labels

MOST_PAIRS = 6


def coordinate_table(described: xr.Dataset) -> pd.DataFrame:
    """A line for each coordinate, and a column for each quantity that was described."""
    values = np.stack([described[end].values for end in ("estimate", "lower", "upper")], axis=-1)
    names = [
        name.replace("_", " ") + (f" {described.attrs[name[6:]]:g}" if name.startswith("share_") else "")
        for name in described["quantity"].values.tolist()
    ]
    columns = {name: list(map(_stated, own)) for name, own in zip(names, values, strict=True)}
    return pd.DataFrame(columns, pd.Index(list(map(str, coordinate_labels(described))), name="coordinate"))


def vector_remarks(described: xr.Dataset) -> list[str]:
    """The strongest correlations, and what the limits are."""
    labels, (j, k) = coordinate_labels(described), np.triu_indices(described.sizes["coordinate"], 1)
    values = np.stack(
        [described[f"correlation{end}"].values[j, k] for end in ("", "_lower", "_upper")], axis=-1
    )
    strongest = [
        pair for pair in np.argsort(-np.abs(values[:, 0]))[:MOST_PAIRS] if np.isfinite(values[pair, 0])
    ]
    pairs = "; ".join(
        f"{labels[j[pair]]} and {labels[k[pair]]} {_stated(values[pair], 2)}" for pair in strongest
    )
    opening = "The strongest correlations" if len(j) > MOST_PAIRS else "The correlations"
    limits = (
        "This estimator gives no limits of its own. A bootstrap gives them."
        if np.isnan(described["lower"]).all()
        else f"In brackets are {100 * described.attrs['level']:g}% limits."
    )
    return [f"{opening} of the true values: {pairs}."] * bool(pairs) + [limits]


def one_value_a_row(rows: xr.Dataset) -> xr.Dataset:
    """A posterior with a row for each coordinate of each row. One of single values is returned as it is."""
    if "coordinate" not in rows.dims:
        return rows
    rows, size = rows.drop_dims("draw", errors="ignore"), rows.sizes["coordinate"]
    columns = {
        name: ("obs", column.values.ravel() if column.ndim == 2 else column.values.repeat(size))
        for name, column in rows.variables.items()
        if name in rows.data_vars or name == "observed"
    }
    obs = pd.MultiIndex.from_product([rows.get_index("obs").to_flat_index(), coordinate_labels(rows)])
    return xr.Dataset(columns, {"obs": obs.to_flat_index()}, rows.attrs).set_coords("observed")


def _stated(values: np.ndarray, decimals: int | None = None) -> str:
    """An estimate with its limits, to the decimals that the distance between them calls for."""
    if decimals is None and 1e-9 < (width := values[2] - values[1]) < 1e9:
        decimals = max(1 - int(np.floor(np.log10(width))), 0)
    estimate, lower, upper = (
        f"{value:z{'.4g' if decimals is None else f'.{decimals}f'}}" for value in values
    )
    return estimate if np.isnan(values[1]) else f"{estimate} ({lower} to {upper})"
