"""The options that say which data to read and how they were measured."""

from typing import Any

import click

from unsmear.cli.settings import one_or_several, together


def _known_encoding(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    if name is None:
        return None
    from charset_normalizer.utils import iana_name

    try:
        "".encode(iana_name(name))
    except (ValueError, LookupError):
        raise click.BadParameter(f"{name!r} is not known. Try utf-8, windows-1250 or shift-jis.") from None
    return name


WHICH_DATA = [
    click.argument("file"),
    click.option(
        "--value",
        required=True,
        multiple=True,
        callback=one_or_several,
        metavar="COLUMN",
        help="The column of observations. Repeat it, and --sd, for vectors.",
    ),
    click.option(
        "--ratio",
        is_flag=True,
        help="The values are ratios, such as odds ratios. --sd is that of their logs.",
    ),
    click.option(
        "--covariate",
        multiple=True,
        metavar="COLUMN",
        help="Numbers or labels that true values may depend on.",
    ),
    click.option(
        "--category", multiple=True, metavar="COLUMN", help="A covariate whose numbers are only labels."
    ),
    click.option("--weights", metavar="COLUMN", help="How many times each row was observed."),
    click.option("--sampling-weights", metavar="COLUMN", help="Survey or importance weights, on any scale."),
]
HOW_MEASURED = [
    click.option(
        "--error", metavar="NAME", help="The error model. [default: normal, or as its parameters imply]"
    ),
    click.option(
        "--sd",
        multiple=True,
        callback=one_or_several,
        metavar="COLUMN|NUMBER",
        help="The error's standard deviation.",
    ),
    click.option(
        "--variance",
        multiple=True,
        callback=one_or_several,
        metavar="COLUMN|NUMBER",
        help="The error's variance, in place of --sd.",
    ),
    click.option(
        "--limits", nargs=2, metavar="LOW HIGH", help="Columns of confidence limits, in place of --sd."
    ),
    click.option(
        "--limits-level",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.95,
        show_default=True,
        help="The confidence level of --limits.",
    ),
    click.option(
        "--correlation",
        nargs=3,
        multiple=True,
        metavar="VALUE VALUE COLUMN|NUMBER",
        help="The correlation of two coordinates' errors.",
    ),
    click.option("--kappa", metavar="COLUMN|NUMBER", help="The concentration of the errors of directions."),
    click.option("--scale", metavar="COLUMN|NUMBER", help="The error's scale, for models that take one."),
    click.option("--df", metavar="COLUMN|NUMBER", help="The degrees of freedom of an estimated --sd."),
    click.option(
        "--cv", metavar="COLUMN|NUMBER", help="The sd of a lognormal error, as a share of the true value."
    ),
    click.option("--exposure", metavar="COLUMN|NUMBER", help="The exposure of Poisson counts."),
    click.option("--trials", metavar="COLUMN|NUMBER", help="The trials of binomial counts."),
    click.option(
        "--error-option", multiple=True, metavar="NAME=VALUE", help="Any other parameter of the error model."
    ),
    click.option(
        "--noise", nargs=2, metavar="FILE COLUMN", help="A sample of pure noise, to learn the error from."
    ),
    click.option(
        "--replicate",
        multiple=True,
        metavar="COLUMN",
        help="Another measurement of --value, to learn the error from.",
    ),
    click.option("--subject", metavar="COLUMN", help="Rows that agree in this column are replicates."),
]
HOW_RECORDED = [
    click.option(
        "--step", metavar="COLUMN|NUMBER", help="The width of the rounding, or of a histogram's bins."
    ),
    *(
        click.option(
            f"--{kind}-{side}", metavar="COLUMN|NUMBER", help=f"Values {side} this limit were {fate}."
        )
        for kind, fate in (("censored", "recorded as it"), ("truncated", "never seen"))
        for side in ("below", "above")
    ),
    click.option(
        "--selected", type=float, metavar="Z", help="Results beyond this many standard errors were favoured."
    ),
    click.option(
        "--odds", type=float, help="How often the others were seen, from 0 to 1. [default: estimated]"
    ),
]
HOW_TO_FIT = [
    click.option(
        "--misfit",
        type=click.Choice(["raise", "allow"]),
        default="raise",
        show_default=True,
        help="Whether data that contradict the error model are refused.",
    ),
    click.option(
        "--support", nargs=2, type=float, metavar="LOW HIGH", help="Bounds on the true values; inf for none."
    ),
    click.option(
        "--precision",
        type=click.Choice(["model", "ignore"]),
        help="Dependence of the true values on precision. [default: auto models it]",
    ),
    click.option("--skip-missing", is_flag=True, help="Leave out rows with missing values, and count them."),
    click.option("--seed", type=int, default=0, show_default=True, help="Fixes whatever is random."),
]
HOW_TO_READ = [
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        help="The decimal mark, where the file leaves doubt.",
    ),
    click.option("--sheet", metavar="NAME", help="The workbook's sheet, where several have the columns."),
    click.option(
        "--encoding",
        metavar="NAME",
        callback=_known_encoding,
        help="The encoding of text that is not UTF-8, UTF-16 or Windows-1252.",
    ),
]
data_options = together(*WHICH_DATA, *HOW_MEASURED, *HOW_RECORDED, *HOW_TO_FIT, *HOW_TO_READ)


def input_files(options: dict[str, Any]) -> list[str]:
    """The files that `read_data` reads."""
    return [options["file"], *(options["noise"] or ())[:1]]
