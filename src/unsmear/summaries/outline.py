"""What there is to say about a result. The text summary and the report both show it."""

from typing import Literal, TypeAlias

import attrs
import pandas as pd
import xarray as xr

from unsmear.comparing.verdict import comparison_table, verdict
from unsmear.exceptions import InputError
from unsmear.priors.answered import NO_DISTRIBUTION
from unsmear.priors.conditional import Conditional
from unsmear.results.schema import has_distribution, prior_of, provenance_of
from unsmear.studies.statistics import averages_table, remarks
from unsmear.summaries.effects import dependence_remarks
from unsmear.summaries.of_fits import answer_facts, answer_remarks, errors_in_words
from unsmear.summaries.of_rows import selected_table, selection_fact
from unsmear.summaries.of_vectors import coordinate_table, vector_remarks
from unsmear.uncertainty.description import describe

Kind: TypeAlias = Literal["fit", "posterior", "comparison", "study"]

ROWS_SHOWN = 10
# The headings of a comparison's variables.
HEADINGS = {
    "cv_log_likelihood": "held-out log-likelihood",
    "cv_difference": "minus the best",
    "cv_difference_se": "its se",
    "later_loss": "later loss",
    "later_difference": "minus the least",
    "later_difference_se": "its se",
}


@attrs.frozen(eq=False)
class Outline:
    """Labelled facts, a table, and remarks in sentences. Any may be empty."""

    facts: dict[str, str]
    table: pd.DataFrame = attrs.field(factory=pd.DataFrame)
    remarks: list[str] = attrs.field(factory=list)


def kind_of(result: xr.Dataset) -> Kind:
    """Which function made this result."""
    if "replicate" in result.dims:
        return "study"
    if "obs" in result.dims:
        return "posterior"
    if "provenance" not in result:
        raise InputError("This is not a whole result of fit, posterior, compare or study.")
    return "comparison" if "estimator" in result.dims else "fit"


def outline(result: xr.Dataset, described: xr.Dataset | None = None) -> Outline:
    """The outline of any kind of result. A fit's leads with what `describe` gave, or else with its default."""
    match kind_of(result):
        case "fit" if not has_distribution(result):
            remark = f"{NO_DISTRIBUTION.capitalize()}. Its answers are in the posterior."
            return Outline(_how_made(result), remarks=[remark, *provenance_of(result)["notes"]])
        case "fit":
            return _fit_outline(result, describe(result) if described is None else described)
        case "posterior" if facts := selection_fact(result):
            for title, table in selected_table(result, ROWS_SHOWN).items():
                return Outline(facts | {"Table": title.lower()}, table)
            return Outline(facts)
        case "posterior":
            table = result.isel(obs=slice(ROWS_SHOWN)).drop_dims("draw", errors="ignore").to_dataframe()
            return Outline({"Rows": f"{result.sizes['obs']:,}, of which these are the first"}, table)
        case "comparison":
            table = comparison_table(result)
            facts = {} if table.empty else {"Rows used": _rows(result.sel(estimator=table.index[0]))}
            return Outline(facts, table.rename(columns=HEADINGS), verdict(result))
        case "study":
            return Outline(
                {"Replicates": f"{result.sizes['replicate']:,}"}, averages_table(result), remarks(result)
            )


def _fit_outline(fit: xr.Dataset, described: xr.Dataset) -> Outline:
    """The answer first, and then how it was reached."""
    provenance, prior = provenance_of(fit), prior_of(fit)
    effects = dependence_remarks(prior) if isinstance(prior, Conditional) else []
    facts = _how_made(fit) | {
        "Converged": "yes" if fit["converged"] else "NO",
        "Log-likelihood": f"{float(fit['log_likelihood']):.3f}",
    }
    if "coordinate" in described.dims:
        return Outline(facts, coordinate_table(described), vector_remarks(described) + provenance["notes"])
    facts = answer_facts(fit, described) | facts
    return Outline(facts, remarks=answer_remarks(described) + effects + provenance["notes"])


def _how_made(fit: xr.Dataset) -> dict[str, str]:
    made = provenance_of(fit)
    estimator = f"{made['estimator']}, with {errors_in_words(made['error_model'])}"
    return {"Rows used": _rows(fit), "Estimator": estimator}


def _rows(fit: xr.Dataset) -> str:
    used, n = int(fit["rows_used"]), float(fit["n"])
    parts = [f"{used:,}" if n == used else f"{used:,}, standing for {round(n, 1):,.15g} observations"]
    for name, why in (
        ("rows_missing", "missing"),
        ("rows_uninformative", "with no weight or infinite error"),
    ):
        if count := int(fit[name]):
            parts.append(f"{count:,} left out ({why})")
    return "; ".join(parts)
