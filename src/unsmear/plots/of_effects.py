"""Each effect of a covariate or of precision, with its band."""

import numpy as np
from matplotlib.axes import Axes

from unsmear.arrays import Array, weighted_quantile
from unsmear.plots import style
from unsmear.priors.conditional import Conditional
from unsmear.priors.effects import SEPARATOR, Term
from unsmear.summaries.effects import in_words, on_own_scale, reach

YLABELS = {
    "location": "typical true value",
    "log_scale": "spread, relative to typical",
    "share": "share of nulls",
}
MOST_NAMED, MOST_DRAWN, LONGEST_NAME = 12, 200, 14


def draw_effect(prior: Conditional, part: str, term: Term, ax: Axes) -> None:
    """The effect of one term, for a row that is typical in all else."""
    if term.categories:
        _draw_groups(prior, part, term, ax)
        return
    name, weights, axes = term.names[0], prior.typical_weights, prior.dependence.axes
    is_precision = name not in prior.dependence.covariates
    low, high = weighted_quantile(prior.typical[name], weights, np.array([0.005, 0.995]))
    values = np.geomspace(low, high, 101) if is_precision else np.linspace(low, high, 101)
    # An interaction is drawn with the columns' own effects, at a low and a high value of the second.
    held = (
        weighted_quantile(prior.typical[term.names[1]], weights, np.array([0.1, 0.9]))
        if term.names[1:]
        else [np.nan]
    )
    terms = [t for t in prior.dependence.predictors[part].terms if set(t.names) <= set(term.names)]
    legend = []
    for colour, other in zip(style.COLOURS, held, strict=False):
        features = dict(zip(term.names, [values, np.full(values.size, other)], strict=False))
        effect, variance = np.sum(
            [np.array(t.at(axes, features)) * [[1.0], [t.inflation]] for t in terms], axis=0
        )
        lower, middle, upper = _limits(prior, part, effect, variance)
        ax.fill_between(values, lower, upper, color=colour, alpha=0.25, lw=0)
        (line,) = ax.plot(values, middle, color=colour, lw=2)
        legend.append((line, f"{in_words(prior, term.names[-1])} = {other:.3g}"))
    if is_precision and high > 10 * low:
        ax.set_xscale("log")
        style.plain_log_ticks(ax.xaxis)
    style.finish(ax, in_words(prior, name), YLABELS[part], legend if term.names[1:] else ())


def _draw_groups(prior: Conditional, part: str, term: Term, ax: Axes) -> None:
    """The groups in order, with their intervals."""
    order = np.argsort(term.coefficients[:-1])
    shown = np.unique(np.linspace(0, order.size - 1, MOST_DRAWN).round().astype(int))
    effect, variance = term.coefficients[order[shown]], term.covariance[order[shown]]
    lower, middle, upper = _limits(prior, part, effect, variance)
    ax.vlines(shown + 1, lower, upper, color=style.ESTIMATE, alpha=0.35, lw=min(2, 100 / shown.size))
    ax.plot(shown + 1, middle, "o", color=style.ESTIMATE, ms=4 if shown.size <= MOST_NAMED else 2)
    xlabel = " and ".join(term.categories)
    if order.size <= MOST_NAMED:
        labels = [style.as_text(term.labels[j].replace(SEPARATOR, ", ")[:LONGEST_NAME]) for j in order]
        ax.set_xticks(shown + 1, labels, rotation=30, ha="right")
    else:
        xlabel += f": its {order.size:,} groups, in order"
    style.finish(ax, xlabel, YLABELS[part] + (f"\nat the highest {term.numbers[0]}" if term.numbers else ""))


def _limits(prior: Conditional, part: str, effect: Array, variance: Array) -> Array:
    return on_own_scale(
        prior, part, effect + reach(prior) * np.sqrt(variance.clip(0)) * np.array([[-1], [0], [1]])
    )
