"""`unsmear fit`."""

from typing import Any

import click

from unsmear.cli.data_options import data_options, input_files
from unsmear.cli.decisions import (
    check_row_options,
    named_rows,
    names_rows,
    row_options,
    row_request,
    rows_in_text,
)
from unsmear.cli.describing import describe_options, described
from unsmear.cli.outputs import check_outputs, deliver, result_options
from unsmear.cli.settings import parse_estimator
from unsmear.data.sources import Stream
from unsmear.fitting.pipeline import DEFAULT_ESTIMATOR, fit


@click.command("fit")
@data_options
@click.option(
    "--estimator", default=DEFAULT_ESTIMATOR, show_default=True, metavar="NAME", help="See `unsmear plugins`."
)
@click.option("--option", multiple=True, metavar="NAME=VALUE", help="An option of the estimator.")
@click.option("--bootstrap", default=0, metavar="N", help="Get bands from this many refits.")
@describe_options
@result_options
@click.option(
    "--posterior",
    "rows",
    metavar="FILE.csv",
    help="Write the rows with their posteriors; - for standard output.",
)
@click.option("--level", default=0.95, show_default=True, help="The probability of each interval.")
@row_options
def fit_command(
    estimator: str,
    option: tuple[str, ...],
    bootstrap: int,
    out: str | None,
    report: str | None,
    rows: str | None,
    level: float,
    **options: Any,
) -> None:
    """Estimate the distribution of the true values in FILE.

    FILE is CSV, TSV, Parquet, Excel or Stata, or - for standard input.
    """
    from unsmear.cli import rows_output
    from unsmear.cli.file_data import naming_lines, read_data
    from unsmear.tables.writing import check_table_path

    chosen = parse_estimator(estimator, option)
    check_outputs(input_files(options), out, report, None if rows == "-" else rows)
    check_table_path(rows or "")
    check_row_options(options, bool(rows))
    data, posteriors = read_data(options), None
    with naming_lines(data.table, data.columns):
        result = data.annotate(fit(data.x, data.error, chosen, bootstrap=bootstrap, **data.keywords))
        answer = described(result, data, level)
        stream = Stream.of(data.x, data.error, None, data.keywords["nan_policy"], data.covariates)
        if stream and rows:
            parts = rows_output.in_batches(data, stream, row_request(result, data, level))
        elif not stream and (rows or report or names_rows(options)):
            posteriors = named_rows(row_request(result, data, level), data)
            parts = rows_output.all_at_once(data, posteriors)
        if rows:
            rows_output.write_rows(parts, rows, data.table.from_spreadsheet)
    deliver(result, out, report, f"The true values behind {data.subject}", posteriors, answer)
    click.echo(result.unsmear.summary(answer), err=rows == "-")
    if posteriors is not None and names_rows(options) and (text := rows_in_text(posteriors)):
        click.echo(f"\n{text}", err=rows == "-")
