"""What the true values depend on, in plain words."""

import numpy as np
from scipy.special import expit, stdtrit

from unsmear.arrays import Array, weighted_quantile
from unsmear.priors.bands import COVERAGE
from unsmear.priors.conditional import Conditional
from unsmear.priors.effects import Term, basis_of

# Less probable terms are in the fit, shrunk towards nothing, but are not worth a sentence.
LIKELY = 0.5
# An effect is straight if a line accounts for this share of its variance over the rows.
STRAIGHT = 0.97
ENDS = np.array([0.05, 0.95])
SIZES = {"trials": "the number of trials", "exposure": "the exposure"}


def in_words(prior: Conditional, name: str) -> str:
    """A column's name as it reads in a sentence. A covariate keeps the user's own."""
    precision = prior.dependence.precision
    if not precision or name != precision.name:
        return name
    return "1/sqrt(sample size)" if precision.formula else SIZES.get(precision.parameter, name)


def likely_terms(prior: Conditional) -> list[tuple[str, Term]]:
    """The terms worth showing, each with the name of its predictor. There is always one."""
    terms = [
        (part, term) for part, predictor in prior.dependence.predictors.items() for term in predictor.terms
    ]
    return [pair for pair in terms if pair[1].probability > LIKELY] or [
        max(terms, key=lambda pair: pair[1].probability)
    ]


def reach(prior: Conditional) -> float:
    """How many standard errors an effect's interval spans on each side. Few rows leave their spread in doubt too."""
    degrees = max(prior.typical_weights.size - 1 - len(prior.dependence.location.terms), 1)
    return float(stdtrit(degrees, (1 + COVERAGE) / 2))


def on_own_scale(prior: Conditional, part: str, effect: Array) -> Array:
    """An effect as a typical true value, a spread relative to the typical one, or a share of nulls."""
    dependence = prior.dependence
    value = dependence.predictors[part].intercept + effect
    return (
        dependence.link.inverse(value)
        if part == "location"
        else np.exp(value)
        if part == "log_scale"
        else expit(value)
    )


def dependence_remarks(prior: Conditional) -> list[str]:
    """One sentence on the whole, and one on each effect."""
    terms = likely_terms(prior)
    names = list(dict.fromkeys(in_words(prior, name) for _, term in terms for name in term.names))
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    verb = "depend" if terms[0][1].probability > LIKELY else "may depend"
    whole = f"The true values {verb} on {listed}, so each row has its own prior."
    if any(part != "log_scale" for part, _ in terms):
        whole += f" That explains {_explained(prior):.0%} of their variance."
    return [whole, *(_sentence(prior, part, term) for part, term in terms)]


def _explained(prior: Conditional) -> float:
    """The variance of the rows' prior means, over that of all the true values."""
    effects, base, weights = prior.dependence.at(prior.typical), prior.base, prior.typical_weights
    means = base.mass @ prior.standardising(effects).true((base.lower + base.mean_offset)[:, None])
    if prior.dependence.share:
        means += effects.share * (prior.dependence.null - means)
    between = np.average((means - np.average(means, weights=weights)) ** 2, weights=weights)
    return float(min(between / prior.overall().variance(), 1))


def _sentence(prior: Conditional, part: str, term: Term) -> str:
    link = prior.dependence.link.name
    what = {
        "location": "level" if link == "identity" else f"level, as a {link},",
        "log_scale": "spread",
        "share": f"share at exactly {prior.dependence.null:g}",
    }[part]
    column, name = term.names[0], in_words(prior, term.names[0])
    if len(term.names) > 1:
        return f"The effect of {in_words(prior, term.names[1])} on their level differs with {name}."
    if term.categories:
        sd = np.sqrt(np.var(term.coefficients[:-1]) + np.mean(term.covariance[:-1]))
        unit = {"location": "", "log_scale": " in its log", "share": " in its log odds"}[part]
        return f"Their {what} differs among the {len(term.labels):,} groups of {name}, with an sd of {sd:.3g}{unit}."
    is_precision = column not in prior.dependence.covariates
    if part != "share" and (line := _slope(prior, term, in_logs=is_precision)):
        slope, se = np.array(line) * (np.log(2) if is_precision and part == "location" else 1)
        limits = (
            f"({COVERAGE:.0%} interval {slope - reach(prior) * se:.3g} to {slope + reach(prior) * se:.3g})"
        )
        if part == "location":
            step = "doubling" if is_precision else "unit"
            return f"Their {what} has a slope of {slope:.3g} {limits} for each {step} of {name}."
        if is_precision:
            return f"Their spread is in proportion to {name} to the power {slope:.2f} {limits}."
        return f"The log of their spread has a slope of {slope:.3g} {limits} for each unit of {name}."
    low, high = weighted_quantile(prior.typical[column], prior.typical_weights, ENDS)
    values = np.linspace(low, high, 33)
    curve = on_own_scale(prior, part, term.at(prior.dependence.axes, {column: values})[0])
    shown = {"location": "{:.4g}", "log_scale": "{:.2f}", "share": "{:.0%}"}[part].format
    turn = int(np.argmax(np.maximum(curve - curve[[0, -1]].max(), curve[[0, -1]].min() - curve)))
    has_turn = not 0 < (curve[turn] - curve[0]) / (curve[-1] - curve[0]) < 1.1 and 0 < turn < 32
    subject = {"location": "level", "log_scale": "spread, relative to the typical one,"}.get(part, what)
    through = f", through {shown(curve[turn])} at {values[turn]:.3g}," if has_turn else ""
    return (
        f"Their {subject} goes from {shown(curve[0])} where {name} is {low:.3g}"
        f"{through} to {shown(curve[-1])} where it is {high:.3g}."
    )


def _slope(prior: Conditional, term: Term, in_logs: bool) -> tuple[float, float] | None:
    """The slope of the line through the effect at the rows, and its standard error, if the effect is straight."""
    values, weights = prior.typical[term.names[0]], prior.typical_weights
    z = np.log(values) if in_logs else values
    z = z - np.average(z, weights=weights)
    basis = basis_of(term.numbers, prior.dependence.axes, prior.typical)
    contrast, effect = basis @ (weights * z) / (weights @ z**2), term.coefficients @ basis
    slope = float(contrast @ term.coefficients)
    if slope**2 * (weights @ z**2) < STRAIGHT * (weights @ (effect - weights @ effect) ** 2):
        return None
    return slope, float(np.sqrt(max(term.inflation * contrast @ term.covariance @ contrast, 0)))
