"""Fits the location, the scale and the null share of each row's prior, by Fisher scoring under the working model.

Each row is scored under what the other rows say about its location, as in expectation propagation. So the scale
is not understated when there are many effects, and no row is shrunk towards a trend that it set itself.
"""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import attrs
import numpy as np
from scipy.special import expit, logit

from unsmear.arrays import Array, weighted_quantile
from unsmear.conditioning.averaging import SIZES, Candidate
from unsmear.conditioning.backfitting import Additive, candidate_for, interactions
from unsmear.conditioning.levels import HIGHEST_LEVERAGE
from unsmear.conditioning.working_model import FIRST_WEIGHTS, Components, chances_seen, improved
from unsmear.data.classes import log_classes
from unsmear.model.links import Link
from unsmear.model.observations import Observations
from unsmear.model.selection import unselected
from unsmear.priors.dependence import LARGEST_LOG_SCALE, LARGEST_LOGIT
from unsmear.priors.effects import Axis, Features

Form: TypeAlias = Literal["shifted", "proportional", "null"]
"""What the columns change: location and scale; only the scale, about the null; or those and the share of nulls."""

# The prior chance of an effect of precision, and the expected number of effects among very many covariates.
PRECISION_CHANCE, EXPECTED_EFFECTS = 0.2, 2.0
# The rounds in which effects on the scale start, and in which pairs are tried.
FIRST_SCALE, FIRST_PAIRS = 2, 3
MOST_RESTARTS = 5
MOST_ROUNDS = 16
# In scales, or in log units: the root mean square of a round's change, once it no longer matters.
SETTLED = 0.012
LONGEST_STEP = 1.0
# A row's information is calibrated among rows within this log ratio of its own, with this many rows' belief in it.
CLASS_WIDTH, BELIEF = 0.7, 30.0
# Rows that scatter too little have small scores. With less information than this share, steps would overshoot.
LEAST_RATIO = 0.7


@attrs.frozen(eq=False)
class Design:
    """The rows to fit, with their columns."""

    rows: Observations
    link: Link
    features: Features
    axes: Mapping[str, Axis]
    precision: str | None
    """Which of the features is the precision."""


class Regression:
    """The fit of one `Form`. In the proportional one, the location is `null + scale * location.intercept`."""

    def __init__(self, design: Design, form: Form, null: float = np.nan, share: float = 0.0) -> None:
        self.design, self.form, self.null = design, form, null
        rows, size = design.rows, len(design.rows)
        self.log_at_null = rows.log_likelihood(np.array([null]))[0] if form == "null" else 0.0
        mean, self.unit = _first_guess(design, self.log_at_null, share)
        if form == "proportional":
            self.location = Additive((mean - null) / self.unit, 1e3, [])
        else:
            self.location = Additive(mean, 1e3 * self.unit, self._candidates(self.unit))
        self.log_scale = Additive(np.log(self.unit), 1.5, self._candidates(0.7, of_scale=True))
        self.share = Additive(float(logit(share)), 2.0, self._candidates(1.5) if form == "null" else [])
        for candidate in self.log_scale.candidates:
            if form == "proportional" and candidate.names == (design.precision,):
                logs = np.log(design.features[candidate.names[0]])
                candidate.values = logs - np.average(logs, weights=rows.weights)
        self.leverage, self.own_pull, self.doubt = np.zeros((3, size))
        """How much and how far each row moved its own location, and the variance of what the other rows say about that."""
        # Until the location is about right, the mixture would take its effects for humps.
        for _ in range(MOST_RESTARTS if form == "shifted" else 0):
            if not self._least_squares():
                break
        self.mixture = FIRST_WEIGHTS
        for done in range(1, MOST_ROUNDS):
            change = self._round(done)
            may_pair = len(design.features) > 1 and done < FIRST_PAIRS
            if done >= FIRST_SCALE and not (self.is_notable or may_pair):
                break
            if done > FIRST_PAIRS:
                for additive in self.predictors:
                    additive.prune()
                if change < SETTLED:
                    break

    @property
    def predictors(self) -> tuple[Additive, Additive, Additive]:
        """The location, the log scale and the log odds of being null."""
        return self.location, self.log_scale, self.share

    @property
    def candidates(self) -> list[Candidate]:
        """The terms of all three."""
        return [candidate for additive in self.predictors for candidate in additive.candidates]

    @property
    def is_notable(self) -> bool:
        """Whether the rows' priors differ enough to matter."""
        return any(additive.is_notable for additive in self.predictors)

    @property
    def predictive_score(self) -> float:
        """About the log-likelihood of new rows. Only the location is cross-validated, so the rest pay for their freedom."""
        others = self.log_scale.candidates + self.share.candidates
        price = sum(
            max(float(candidate.weights @ candidate.values**2) / 2 - candidate.log_bayes_factor, 0)
            * candidate.probability
            for candidate in others
        )
        return float(self.design.rows.weights @ self.scores.log_likelihood - price)

    def priors(self) -> tuple[Array, Array]:
        """Each row's location as the other rows see it, and its scale."""
        intercept = self.log_scale.intercept
        relative = np.clip(self.log_scale.values() - intercept, -LARGEST_LOG_SCALE, LARGEST_LOG_SCALE)
        scale = np.broadcast_to(np.exp(intercept + relative), self.doubt.shape)
        if self.form == "proportional":
            return self.null + scale * self.location.intercept, scale
        return self.location.values() - self.own_pull, scale

    def _candidates(self, unit: float, of_scale: bool = False) -> list[Candidate]:
        design = self.design
        covariates = len(design.features) - (design.precision in design.features)
        chance = EXPECTED_EFFECTS / (2 * EXPECTED_EFFECTS + covariates) / (1 + of_scale)
        has_powers = of_scale and self.form == "proportional"
        return [
            candidate_for((name,), design.axes, design.features, unit, PRECISION_CHANCE, has_powers)
            if name == design.precision
            else candidate_for((name,), design.axes, design.features, unit, chance)
            for name in design.features
        ]

    def _least_squares(self) -> bool:
        """Fit the location to the rows' own estimates, and the scale to what is left. Whether that is far less."""
        rows, (location, scale) = self.design.rows, self.priors()
        estimate, se = self.design.link.normal_approximation(rows.centre, rows.resolution)
        response = location + _drawn_in(estimate - location, rows.weights)
        self._fit_location(response, 1 / (scale**2 + se**2 + self.doubt), 0)
        if not self.location.is_notable:
            return False
        _, sd = _first_guess(self.design, 0.0, 0.0, self.priors()[0])
        is_far_less = np.log(sd) < self.log_scale.intercept - LONGEST_STEP
        self.log_scale.intercept = self.log_scale.prior_mean = min(np.log(sd), self.log_scale.intercept)
        if sd < (least := SIZES[0] * self.unit):
            # Effects on the new scale are too small for their priors, so they start afresh.
            self.unit, pairs = sd, zip(self.location.candidates, self._candidates(sd), strict=True)
            self.location.candidates = [old if old.values.std() > least else fresh for old, fresh in pairs]
        return bool(is_far_less)

    def _round(self, done: int) -> float:
        """One step for each predictor. It gives the size of the change."""
        rows, counts, (location, scale) = self.design.rows, self.design.rows.weights, self.priors()
        share = expit(self.share.values().clip(-LARGEST_LOGIT, LARGEST_LOGIT)) if self.form == "null" else 0.0
        components = Components.of(unselected(rows), self.design.link, location, scale, self.doubt)
        seen = chances_seen(rows, self.design.link, location, scale)
        self.mixture, self.scores = improved(self.mixture, components, seen, counts, share, self.log_at_null)
        signal, scores = components.signal, self.scores
        alike = log_classes(np.maximum(signal, signal.max() / 1e3), CLASS_WIDTH).astype(np.intp)

        def step(additive: Additive, score: Array, guess: Array, with_terms: bool) -> Array:
            information, start = _calibrated(guess, score, counts, alike), additive.values()
            response = score / information
            # Far from the optimum a full step can overshoot, so it is taken again, shorter.
            for _ in range(2):
                additive.fit(start + response, counts * information, additive.candidates * with_terms)
                if (longest := np.quantile(np.abs(additive.values() - start), 0.98)) <= LONGEST_STEP:
                    break
                response = response * LONGEST_STEP / longest
            return additive.values() - start

        of_scale = 2 * signal**2 * (1 - share)
        information = _calibrated(signal * (1 - share), scores.location, counts, alike, LEAST_RATIO)
        if self.form == "proportional":
            offset = self.location.intercept
            step(
                self.log_scale,
                scores.log_scale + offset * scores.location,
                of_scale + offset**2 * signal,
                True,
            )
            # Only its product with the scale is well known, so the offset makes up for the scale's step.
            response = (offset + scores.location / information) * scale / self.priors()[1]
            self.location.fit(response, counts * information, [])
        else:
            step(self.log_scale, scores.log_scale, of_scale, done >= FIRST_SCALE)
            self._fit_location(location + scale * scores.location / information, information / scale**2, done)
        now = self.priors()
        moved = [(now[0] - location) / scale * np.sqrt(signal), np.log(now[1] / scale) * signal]
        if self.form == "null":
            variance = np.broadcast_to(share * (1 - share) * signal, signal.shape)
            moved.append(step(self.share, scores.null - share, variance, True) * np.sqrt(variance))
        return float(np.sqrt(np.average(np.square(moved), axis=1, weights=counts).max()))

    def _fit_location(self, response: Array, information: Array, done: int) -> None:
        """`information` is that of a row whose location is in doubt. The regression needs it without that doubt."""
        design, additive = self.design, self.location
        information = information / np.maximum(1 - self.doubt * information, 1 - HIGHEST_LEVERAGE)
        weights = design.rows.weights * information
        additive.fit(response, weights, additive.candidates)
        if done == FIRST_PAIRS and len(design.features) > 1:
            ranked = sorted(additive.candidates, key=lambda candidate: -candidate.log_bayes_factor)
            names = [candidate.names[0] for candidate in ranked]
            additive.add(interactions(names, design.axes, design.features, self.unit), response, weights)
        variances = np.array([0 * weights, *(candidate.variance() for candidate in additive.candidates)])
        self.doubt = (variances / np.maximum(1 - information * variances, 1 - HIGHEST_LEVERAGE)).sum(axis=0)
        self.leverage = information * variances.sum(axis=0)
        self.own_pull = self.doubt * information * (response - additive.values())


def _calibrated(guess: Array, score: Array, counts: Array, alike: np.ndarray, least: float = 0.0) -> Array:
    """Each row's information: the guess, rescaled to match the squared scores of rows that are alike."""
    guess = np.maximum(guess, 1e-30)
    expected, rows = np.bincount(alike, counts * guess), np.bincount(alike, counts)
    ratio = np.bincount(alike, counts * score**2) / np.where(rows > 0, expected, 1)
    return np.asarray(guess * np.maximum((rows * ratio + BELIEF) / (rows + BELIEF), least)[alike])


def _drawn_in(values: Array, counts: Array) -> Array:
    """With the outer hundredths, and at least the outermost value, kept near the others. A wild row then sets nothing."""
    share = min(max(0.01, 1.5 / counts.sum()), 0.25)
    low, high = weighted_quantile(values, counts, np.array([share, 1 - share]))
    return np.asarray(np.clip(values, low - (high - low) / 2, high + (high - low) / 2))


def _first_guess(
    design: Design, log_at_null: Array | float, share: float, location: Array | float = 0.0
) -> tuple[float, float]:
    """By moments, the mean and sd on the link's scale of true values about `location`, where they are not null."""
    rows = design.rows
    estimate, se = design.link.normal_approximation(rows.centre, rows.resolution)
    estimate, counts = estimate - location, rows.weights
    if share:
        surprise = (
            rows.error.log_likelihood(rows.x, np.clip(rows.centre, design.link.lower, design.link.upper))
            - log_at_null
        )
        counts = counts * np.maximum(-(np.expm1(-surprise / 2) ** 3), 1e-6)
    estimate = _drawn_in(estimate, counts)
    typical = variance = float(weighted_quantile(se, counts, 0.3)) ** 2
    for _ in range(4):
        # A ratio has no units, so its square stays within floating point.
        signal = variance / (variance + se**2)
        mean = float(np.average(estimate, weights=counts * signal))
        excess = np.average((estimate - mean) ** 2 - se**2, weights=counts * signal**2)
        variance = max(float(excess), typical / 10)
    return mean, float(np.sqrt(variance))
