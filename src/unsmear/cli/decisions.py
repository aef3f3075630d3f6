"""The options that say what is wanted of each row."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click
import xarray as xr

from unsmear.cli.settings import names_column, together
from unsmear.exceptions import InputError
from unsmear.inference.claims import Claim
from unsmear.inference.joint_query import JointQuery
from unsmear.inference.ranks import check_top
from unsmear.inference.row_posterior import answered
from unsmear.summaries.of_rows import ENDS, ranked_tables, selected_table, selection_fact
from unsmear.summaries.outline import Outline
from unsmear.summaries.text import as_text, text_table

if TYPE_CHECKING:
    from unsmear.cli.file_data import FileData

row_options = together(
    click.option(
        "--null",
        metavar="COLUMN|NUMBER",
        help="The value that prob_above, lfsr, svalue and lfdr are about. [default: 0, or a ratio of 1]",
    ),
    click.option(
        "--fdr",
        type=float,
        metavar="RATE",
        help="Select rows at this false discovery rate: by their sign, or by --above, --below or --top.",
    ),
    click.option(
        "--ranks", is_flag=True, help="Give each row's rank, with an interval. Rank 1 is the largest."
    ),
    click.option(
        "--top",
        type=float,
        metavar="SHARE|COUNT",
        help="Give the ranks, and each row's chance of being in this top share or number.",
    ),
    click.option(
        "--draws",
        type=click.IntRange(min=1),
        metavar="N",
        help="Add this many draws to --posterior, as columns.",
    ),
    click.option(
        "--label", metavar="COLUMN", help="The column that names the rows, in the summary and the report."
    ),
    click.option(
        "--plug-in", is_flag=True, help="Take the fitted distribution as true, in the rows' posteriors."
    ),
)


def check_row_options(options: dict[str, Any], writes_rows: bool) -> None:
    """Refuse, before any work, what cannot be done or would go nowhere."""
    if options["draws"] and not writes_rows:
        raise InputError("--draws needs --posterior, to write them to.")
    if options["top"] is not None:
        check_top(options["top"])
    if options["fdr"] is not None:
        Claim.check(options["fdr"], options["above"], options["below"], options["top"])


def names_rows(options: dict[str, Any]) -> bool:
    """Whether the options ask about particular rows, so that the summary lists some."""
    return any(options.get(name) for name in ("fdr", "ranks", "top", "label"))


def null_column(options: dict[str, Any]) -> str | None:
    """The column that --null names, unless it is a number."""
    text = options.get("null")
    return str(text) if text is not None and names_column(text) else None


def needs_all_rows(options: dict[str, Any]) -> bool:
    """Whether the options ask for what a file that is read in parts cannot give."""
    return bool(names_rows(options) or options.get("draws") or null_column(options))


def row_request(fit: xr.Dataset, data: FileData, level: float) -> JointQuery:
    """What the options ask of each row."""
    options, (above, below) = data.options, data.thresholds
    stated = (
        0.0
        if options["null"] is None or "null" in data.values
        else data.as_fitted(float(options["null"]), "--null")
    )
    return JointQuery.check(
        fit,
        data.error,
        level=level,
        null=data.values.get("null", stated),
        plug_in=options["plug_in"],
        top=options["top"],
        draws=options["draws"],
        seed=options["seed"],
        claim=None if options["fdr"] is None else Claim.check(options["fdr"], above, below, options["top"]),
        ranked=options["ranks"],
    )


def named_rows(request: JointQuery, data: FileData) -> xr.Dataset:
    """The answer for the file's rows, which are named by --label or else by their places in it."""
    rows = answered(request, data.x, data.error, data.covariates, None)
    table, labels = data.table, data.values.get("label", data.values.get("subjects"))
    if labels is None:
        return rows.assign_coords(obs=table.places).assign_attrs(label=table.unit)
    names = [
        f"({table.unit} {place})" if name is None else name
        for name, place in zip(labels, table.places, strict=True)
    ]
    return rows.assign_coords(obs=names).assign_attrs(label=data.options["label"] or data.options["subject"])


def rows_in_text(rows: xr.Dataset) -> str:
    """The selection, or else the highest rows and the lowest."""
    tables = selected_table(rows, ENDS) if "selected" in rows else ranked_tables(rows)
    facts = [as_text(Outline(fact))] if (fact := selection_fact(rows)) else []
    return "\n\n".join([*facts, *(f"{title}:\n{text_table(table)}" for title, table in tables.items())])
