import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from support.samples import two_humps

import unsmear
from unsmear import Laplace, Normal
from unsmear_npmle.solver import solve, whole_line


def npmle(x, error, **keywords):
    return unsmear.fit(x, error, "npmle", **keywords)


def plain_bound(fit, log_likelihood, theta):
    """The log-likelihood and Lindsay's bound, from scipy's densities on a fine grid."""
    marginal = logsumexp(
        log_likelihood(fit.atom_location.values[:, None]), b=fit.atom_mass.values[:, None], axis=0
    )
    gradient = max(
        np.exp(log_likelihood(part[:, None]) - marginal).mean(axis=1).max()
        for part in np.array_split(theta, 50)
    )
    return marginal.sum(), marginal.size * np.log(gradient)


def test_woba(reference):
    data = reference("woba")
    assert 994.2852 <= npmle(data.x, Normal(data.s)).log_likelihood < 994.3


def test_thai(reference):
    data = reference("thai")
    fit = npmle(data.x, unsmear.Poisson(), weights=data.freq)
    assert fit.log_likelihood == pytest.approx(-1553.810, abs=1e-3)
    assert fit.atom_location.values == pytest.approx([0.1434, 2.8173, 8.1642, 16.156], abs=5e-4)
    assert fit.atom_mass.values == pytest.approx([0.1969, 0.4800, 0.2693, 0.0538], abs=1e-4)


def test_tacks(reference):
    data = reference("tacks")
    fit = npmle(data.x, unsmear.Binomial(data.k))
    assert fit.log_likelihood == pytest.approx(-640.2757, abs=1e-4)
    assert fit.atom_location.values == pytest.approx([0.4385, 0.6013, 0.8144], abs=1e-3)


def test_thyrion(reference):
    data = reference("thyrion_claims")
    assert npmle(data.x, unsmear.Poisson(), weights=data.freq).log_likelihood == pytest.approx(
        -5340.7035, abs=1e-3
    )


def test_two_rows_have_one_atom_until_they_are_two_sds_apart():
    assert npmle([-0.9, 0.9], Normal(1)).atom_location.values == pytest.approx([0], abs=1e-4)
    left, right = npmle([-1.5, 1.5], Normal(1)).atom_location.values
    assert (-left, right) == pytest.approx([1.5 * np.tanh(1.5 * right)] * 2, abs=1e-4)


@pytest.mark.parametrize(("model", "law"), [(Normal, stats.norm()), (Laplace, stats.laplace(scale=0.5**0.5))])
@pytest.mark.parametrize("noise", ["ordinary", "tiny", "six decades"])
def test_no_point_would_add_likelihood(model, law, noise):
    x, sd = two_humps(400, unequal=True)
    sd = {"ordinary": sd, "tiny": sd / 100, "six decades": 10 ** (6 * sd - 6)}[noise]
    fit = unsmear.fit(x, model(sd), unsmear.estimator("npmle", tolerance=1e-5), misfit="allow")
    theta = (x + np.minimum(sd, 1) * np.linspace(-1, 1, 21)[:, None]).ravel()
    log_likelihood, bound = plain_bound(fit, lambda t: law.logpdf((x - t) / sd) - np.log(sd), theta)
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(log_likelihood, abs=1e-5)
    assert bound < 0.01


def test_the_support_holds_every_atom_and_is_optimal_within_itself():
    x, _ = two_humps(500)
    fit = npmle(x, Normal(1), support=(0, 4), misfit="allow")
    assert fit.atom_location.values[[0, -1]].tolist() == [0, 4]
    assert plain_bound(fit, lambda t: stats.norm.logpdf(x - t), np.linspace(0, 4, 2001))[1] < 0.01


@pytest.mark.parametrize("rounds", [1, 3, 6])
def test_an_early_stop_is_reported_with_a_true_bound(rounds):
    x, _ = two_humps(800)
    with pytest.warns(unsmear.UnsmearWarning, match="did not converge"):
        early = unsmear.fit(x, Normal(1), unsmear.estimator("npmle", max_rounds=rounds))
    assert not early.converged
    assert 0 < npmle(x, Normal(1)).log_likelihood - early.log_likelihood + 1e-3 <= early.npmle_gap


@pytest.mark.parametrize("unequal", [False, True])
def test_binning_loses_almost_nothing(unequal):
    x, sd = two_humps(30_000, unequal=unequal)
    atoms, gap = solve(whole_line(unsmear.Observations(x, Normal(sd)), (-np.inf, np.inf)), 1e-3, 500)
    unbinned = np.log(atoms.mass @ stats.norm.pdf(x, atoms.location[:, None], sd)).sum()
    fit = npmle(x, Normal(sd))
    assert gap <= 1e-3
    assert fit.npmle_rows_fitted < 1500
    assert fit.log_likelihood == pytest.approx(unbinned, abs=0.01)


def test_precise_and_vague_rows_over_many_segments_reach_the_maximum():
    rng = np.random.default_rng(0)
    sd = 10 ** rng.uniform(-2.7, 1, 900)
    x = rng.normal(0, np.hypot(1, sd))
    fit = unsmear.fit(x, unsmear.Normal(sd), "npmle")
    marginal = fit.atom_mass.values @ stats.norm.pdf(x, fit.atom_location.values[:, None], sd)
    # A thousand steps of EM, from atoms at all the rows as well, find nothing better.
    likelihood = stats.norm.pdf(x, np.r_[fit.atom_location, x][:, None], sd)
    mass = np.r_[0.99 * fit.atom_mass, np.full(x.size, 0.01 / x.size)]
    for _ in range(1000):
        mass *= likelihood @ (1 / (mass @ likelihood)) / x.size
    assert fit.converged
    assert np.log(mass @ likelihood).sum() == pytest.approx(np.log(marginal).sum(), abs=0.005)


@pytest.mark.parametrize("case", ["equal", "unequal", "precise", "bounded and weighted"])
def test_many_laplace_rows_converge_as_they_are(case):
    """The gradient is convex between rows, so its largest value at a row bounds the shortfall."""
    rng = np.random.default_rng(5)
    sd = {"equal": np.ones(4000), "precise": np.full(4000, 0.05)}.get(case, rng.uniform(0.3, 2, 4000))
    x = rng.gamma(3, size=4000) + rng.laplace(0, sd * 0.5**0.5)
    weights, support = (rng.integers(1, 4, 4000), (0, 8)) if "bounded" in case else (np.ones(4000), None)
    fit = npmle(x, Laplace(sd), weights=weights, support=support, misfit="allow")

    def likelihood(theta):
        return np.exp(-np.abs(x - theta[:, None]) * 2**0.5 / sd)

    pull = weights / (fit.atom_mass.values @ likelihood(fit.atom_location.values))
    highest = max(
        (likelihood(part) @ pull).max() for part in np.split(x.clip(*support or (None, np.inf)), 40)
    )
    assert fit.converged
    assert fit.npmle_rows_fitted == 4000
    assert highest - weights.sum() == pytest.approx(float(fit.npmle_gap), abs=1e-4)
    assert fit.npmle_gap <= 0.005


def test_a_fit_to_bins_of_other_kinked_rows_says_so():
    rng = np.random.default_rng(0)
    fit = npmle(rng.normal(size=4000) + rng.uniform(-1, 1, 4000), unsmear.error_model("uniform", sd=3**-0.5))
    assert "fitted to narrow bins" in str(fit.unsmear.provenance["notes"])


@pytest.mark.parametrize("model", ["stable", "normal"])
def test_pooling_far_and_vague_rows_keeps_the_bound(model):
    rng = np.random.default_rng(2)
    stable = unsmear.error_model("stable", alpha=0.7, scale=0.3)
    error = stable if model == "stable" else Normal(10 ** rng.uniform(-2.5, 2, 900))
    x = error.simulate(rng.normal(0, 2, 900), rng)
    rows = unsmear.Observations(x, error)
    fit = npmle(x, error, misfit="allow")
    theta = (x + np.minimum(rows.resolution, 1) * np.linspace(-1, 1, 9)[:, None]).ravel()
    assert fit.converged
    assert plain_bound(fit, lambda t: error.log_likelihood(x, t), theta)[1] < 0.02


def test_many_laplace_rows_that_are_read_in_parts_are_not_loaded(monkeypatch):
    da = pytest.importorskip("dask.array")
    rng = np.random.default_rng(0)
    x = rng.gamma(3, size=300_000) + rng.laplace(0, 0.5**0.5, 300_000)
    best = float(npmle(x, Laplace(1)).log_likelihood)
    monkeypatch.setattr(unsmear.Problem, "rows", property(lambda _: pytest.fail("The rows were loaded.")))
    fit = npmle(da.from_array(x, chunks=100_000), Laplace(1))
    assert "fitted to narrow bins" in str(fit.unsmear.provenance["notes"])
    assert float(fit.log_likelihood) == pytest.approx(best, abs=1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_wild_rows_on_both_sides_get_their_own_atoms():
    x, sd = two_humps(300, unequal=True)
    x[:2] = 1e9, -1e37
    atoms, gap = solve(whole_line(unsmear.Observations(x, Normal(sd)), (-np.inf, np.inf)), 1e-3, 50)
    assert gap <= 1e-3
    assert atoms.location[[0, -1]] == pytest.approx([-1e37, 1e9])
    assert atoms.mass[[0, -1]] == pytest.approx(1 / 300, rel=0.01)
