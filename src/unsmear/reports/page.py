"""Fills the template with a result's outline and pictures."""

import base64
import io
import json
import os
import warnings
from collections.abc import Callable

import jinja2
import matplotlib
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from unsmear.comparing.verdict import fits_in
from unsmear.exceptions import InputError
from unsmear.files import replacing
from unsmear.plots.figures import fill
from unsmear.plots.of_rows import has_intervals
from unsmear.results.schema import conditional_of, has_distribution, provenance_of
from unsmear.studies.statistics import metrics_in
from unsmear.summaries.of_rows import ranked_tables, selected_table, selection_fact
from unsmear.summaries.outline import Outline, kind_of, outline
from unsmear.summaries.text import table_cells

TITLES = {
    "fit": "The distribution of the true values",
    "posterior": "Each row's true value",
    "comparison": "Estimators compared",
    "study": "A simulation study",
}
CAPTIONS = {
    "fit": "Left: the estimated distribution of the true values, over the data, which are wider because of their "
    "error. Right: whether the fit explains the data. A line that departs far from the grey range means it does not.",
    "posterior": "Each row's estimated true value against its observed one. The vaguer a row, the more it is pulled "
    "towards the others.",
    "intervals": "Left: the rows' estimated true values and their intervals, with the highest at the top. Right: "
    "each estimate against the observed value. The vaguer a row, the more it is pulled towards the others.",
    "comparison": "Left: each estimate of the true values' distribution, over the data. Right: how well each predicts "
    "rows that it did not see. A bar that reaches zero cannot be told from the best.",
    "study": "Mean {metric} over the replicates, with two standard errors. {better} is better.",
}
VECTOR_CAPTIONS = CAPTIONS | {
    "fit": "Each coordinate, and each pair of them. In blue are true values from the estimated distribution. In grey "
    "are the data, which are wider because of their error.",
    "comparison": "How well each estimator predicts rows that it did not see. A bar that reaches zero cannot be told "
    "from the best.",
}
EFFECTS_CAPTION = (
    " Below: what the true values depend on, for a row that is typical in all else, with 95% limits."
)
# The facts that say how a fit was made, and so come last.
DETAILS = ("Estimator", "Converged", "Log-likelihood")
MOST_SELECTED = 100


def write_report(
    result: xr.Dataset,
    path: str | os.PathLike[str],
    title: str | None = None,
    rows: xr.Dataset | None = None,
    described: xr.Dataset | None = None,
) -> None:
    """Write the page, with any `rows` of a fit. It holds no script and loads nothing, and all text is escaped."""
    kind = kind_of(result)
    if rows is not None and (kind != "fit" or not isinstance(rows, xr.Dataset) or "obs" not in rows.dims):
        raise InputError("rows must be a result of posterior or select, and goes in the report of a fit.")
    rows = result if kind == "posterior" else rows
    rows = None if rows is None else rows.drop_dims("draw", errors="ignore").compute()
    content = outline(result, described)
    tables = {} if rows is None else selected_table(rows, MOST_SELECTED) | ranked_tables(rows)
    if kind == "posterior" and tables:
        content = Outline({"Rows": f"{result.sizes['obs']:,}"})
    facts = ({} if rows is None else selection_fact(rows)) | content.facts
    made = (
        {label: provenance_of(fit) for label, fit in fits_in(result).items()}
        if kind == "comparison"
        else provenance_of(result)
    )
    table = None if content.table.empty else cells_of(content.table)
    write_page(
        path,
        title=title or TITLES[kind],
        answers={label: fact for label, fact in facts.items() if label not in DETAILS},
        answer_table=table if kind == "fit" else None,
        remarks=content.remarks,
        pictures=[] if kind == "posterior" else _pictures(result),
        table=None if kind == "fit" else table,
        row_pictures=[] if rows is None else _pictures(rows),
        row_tables={heading: cells_of(own) for heading, own in tables.items()},
        details={label: facts[label] for label in DETAILS if label in facts},
        provenance=json.dumps(made, indent=2, ensure_ascii=False),
    )


def write_page(path: str | os.PathLike[str], **parts: object) -> None:
    """Fill the template. Any part may be left out."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("unsmear.reports", "."), autoescape=True)
    with replacing(path) as draft:
        draft.write_text(environment.get_template("report.html").render(parts), encoding="utf-8")


def cells_of(table: pd.DataFrame) -> tuple[list[str], list[list[str]], int]:
    """The header, the rows, and how many of the columns are labels."""
    return *table_cells(table), table.index.nlevels


def _pictures(result: xr.Dataset) -> list[tuple[str, str]]:
    """Captions, with their figures as SVG in base64."""
    kind = kind_of(result)
    if kind == "posterior" and has_intervals(result):
        return [(CAPTIONS["intervals"], _encoded(result))]
    if kind == "fit" and not has_distribution(result):
        return []
    if kind != "study":
        caption = (VECTOR_CAPTIONS if "coordinate" in result.dims else CAPTIONS)[kind]
        has_effects = kind == "fit" and conditional_of(result) is not None
        return [(caption + EFFECTS_CAPTION * has_effects, _encoded(result))]
    return [
        (
            CAPTIONS[kind].format(metric=name, better=result[name].attrs["better"].capitalize()),
            _encoded(result, name),
        )
        for name in metrics_in(result)
    ]


def _encoded(result: xr.Dataset, metric: str | None = None) -> str:
    return as_svg(lambda figure: fill(figure, result, metric))


def as_svg(draw: Callable[[Figure], object]) -> str:
    """What is drawn on an empty figure, as SVG in base64."""
    image = io.BytesIO()
    # Text is left to the browser, which has fonts for any language's labels, and so not to LaTeX.
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "unsmear", "text.usetex": False}),
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        draw(figure := Figure())
        figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return base64.b64encode(image.getvalue()).decode()
