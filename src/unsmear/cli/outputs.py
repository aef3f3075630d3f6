"""Where commands write: checked before any work, and written after all of it."""

from collections.abc import Sequence
from pathlib import Path

import click
import xarray as xr

from unsmear.cli.settings import together
from unsmear.exceptions import InputError
from unsmear.files import check_destination
from unsmear.results.storage import save

result_options = together(
    click.option("--out", metavar="FILE.nc", help="Save the result."),
    click.option("--report", metavar="FILE.html", help="Write a page to send to a colleague."),
)


def check_outputs(sources: Sequence[str], *outputs: str | None) -> None:
    """Refuse an output that cannot be written, or that would replace an input or another output."""
    taken = {Path("/dev/stdin" if source == "-" else source).resolve(): "the input" for source in sources}
    for output in outputs:
        if output is None:
            continue
        if output == "-":
            raise InputError("Only --posterior can go to standard output. Give a file name.")
        target = check_destination(output)
        for path, what in taken.items():
            if target == path or (target.exists() and path.exists() and target.samefile(path)):
                raise InputError(f"Writing {output} would overwrite {what}. Choose another name.")
            if path in target.parents:
                raise InputError(
                    f"Writing {output} would add to the folder that is {what}. Choose another place."
                )
        taken[target] = "another output"


def deliver(
    result: xr.Dataset,
    out: str | None,
    report: str | None,
    title: str,
    rows: xr.Dataset | None = None,
    described: xr.Dataset | None = None,
) -> None:
    """Save the result and write its report, as asked."""
    if out:
        save(result, out)
    if report:
        from unsmear.reports.page import write_report

        write_report(result, report, title, rows, described)
