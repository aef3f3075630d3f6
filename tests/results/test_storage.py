from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from support.samples import additive_samples, two_humps

import unsmear


@pytest.fixture(scope="module")
def fit():
    return unsmear.fit(two_humps(100)[0], unsmear.Normal(1), "npmle", seed=2**100)


@pytest.mark.slow
@given(additive_samples(sizes=(1, 60)))
def test_a_saved_fit_reloads_to_the_same_posterior(tmp_path, sample):
    x, sd, model = sample
    fit = unsmear.fit(x, model(sd), "npmle")
    unsmear.save(fit, tmp_path / "fit.nc")
    loaded = unsmear.load(tmp_path / "fit.nc")
    xr.testing.assert_identical(loaded, fit)
    xr.testing.assert_identical(unsmear.posterior(loaded, x, model(sd)), unsmear.posterior(fit, x, model(sd)))


@pytest.mark.parametrize(
    "labels",
    [
        ["é", "b"],
        pd.date_range("2020", periods=2),
        pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["k", "j"]),
    ],
)
def test_a_posterior_keeps_its_labels(fit, tmp_path, labels):
    rows = unsmear.posterior(fit, pd.Series([1.0, 2], labels), unsmear.Normal(1))
    unsmear.save(rows, tmp_path / "rows.nc")
    xr.testing.assert_equal(unsmear.load(tmp_path / "rows.nc"), rows)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (pd.Index([3, 4], dtype="Int64"), 3),
        (pd.CategoricalIndex(["a", "b"]), "a"),
        (pd.date_range("2020", periods=2, tz="UTC"), "2020-01-01 00:00:00+00:00"),
    ],
)
def test_labels_that_netcdf_lacks_are_saved_plainly(fit, tmp_path, labels, expected):
    unsmear.save(unsmear.posterior(fit, pd.Series([1.0, 2], labels), unsmear.Normal(1)), tmp_path / "rows.nc")
    assert unsmear.load(tmp_path / "rows.nc").obs[0] == expected


def test_provenance_is_complete(fit):
    provenance = fit.unsmear.provenance
    assert (provenance["estimator"], provenance["error_model"], provenance["seed"]) == (
        "npmle",
        "normal",
        2**100,
    )
    assert provenance["options"] == {"tolerance": 0.005, "max_rounds": 500}
    assert provenance["versions"] == {"unsmear": unsmear.__version__}
    assert not set(fit.variables) & set(dir(xr.Dataset))


def test_a_failed_save_leaves_the_good_file(fit, tmp_path):
    unsmear.save(fit, tmp_path / "fit.nc")
    with pytest.raises(ValueError, match="serialize"):
        unsmear.save(fit.assign(extra=("e", np.array([object()]))), tmp_path / "fit.nc")
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]
    xr.testing.assert_identical(unsmear.load(tmp_path / "fit.nc"), fit)


def test_format_1_opens():
    """The file is the NPMLE of two far-apart values, one seen once and one three times. Never regenerate it."""
    fit = unsmear.load(Path(__file__).with_name("format_1_fit.nc"))
    np.testing.assert_allclose([fit.atom_location, fit.atom_mass], [[0, 20], [0.25, 0.75]], atol=1e-9)
    with pytest.warns(unsmear.UnsmearWarning, match="lie beyond"):
        assert unsmear.posterior(fit, [10], unsmear.Normal(1)).posterior_mean == pytest.approx(15)
    assert "standing for 4 observations" in fit.unsmear.summary()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda fit, path: path.write_text("x,sd\n1,2\n"), "not an unsmear result"),
        (lambda fit, path: fit.drop_attrs().to_netcdf(path, engine="h5netcdf"), "not an unsmear result"),
        (lambda fit, path: path.write_bytes(path.read_bytes()[:5000]), "cut short"),
        (lambda fit, path: path.write_bytes(b""), "cut short"),
        (lambda fit, path: unsmear.save(fit.assign_attrs(unsmear_format=99), path), "version 99, newer"),
        (lambda fit, path: path.unlink(), "No such file"),
    ],
)
def test_load_says_what_is_wrong(fit, tmp_path, spoil, message):
    unsmear.save(fit, tmp_path / "fit.nc")
    spoil(fit, tmp_path / "fit.nc")
    with pytest.raises(unsmear.InputError, match=message):
        unsmear.load(tmp_path / "fit.nc")


ZONED = pd.date_range("2020-06-01 12:00", periods=3, tz="America/New_York")


def reloaded_labels(fit, path, labels):
    unsmear.save(unsmear.posterior(fit, pd.Series([1.0, 2, 0], labels), unsmear.Normal(1)), path / "rows.nc")
    return unsmear.load(path / "rows.nc").indexes["obs"]


def test_zoned_times_in_a_multiindex_keep_their_zone(fit, tmp_path):
    found = reloaded_labels(fit, tmp_path, pd.MultiIndex.from_arrays([ZONED, [1, 2, 3]], names=["t", "k"]))
    assert [pd.Timestamp(time).isoformat() for time, _ in found] == [time.isoformat() for time in ZONED]


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index(["nan", None, "NA"]),
        pd.CategoricalIndex(["a", None, "b"]),
        pd.Index([1, None, 3], dtype="Int64"),
    ],
)
def test_missing_labels_stay_missing(fit, tmp_path, labels):
    nested = reloaded_labels(fit, tmp_path, pd.MultiIndex.from_arrays([labels, [1, 2, 3]], names=["a", "b"]))
    for found in reloaded_labels(fit, tmp_path, labels), nested.get_level_values("a"):
        assert found.isna().tolist() == [False, True, False]
        assert found.dropna().tolist() == labels.dropna().tolist()


def test_tuples_are_saved_as_text(fit, tmp_path):
    labels = pd.Index([("a", 1), ("b", 2), ("c", 3)], tupleize_cols=False)
    assert reloaded_labels(fit, tmp_path, labels).tolist() == list(map(str, labels))


@pytest.mark.parametrize("name", ["dose mg/kg", "% change", "trailing ", ".", "é"])
def test_any_name_of_a_level_is_kept(fit, tmp_path, name):
    labels = pd.MultiIndex.from_arrays([["a", "b", "c"], [1, 2, 3]], names=[name, "k"])
    pd.testing.assert_index_equal(reloaded_labels(fit, tmp_path, labels), labels, exact=False)


def test_levels_named_by_integers_are_named_by_their_digits(fit, tmp_path):
    labels = pd.DataFrame([["a", 1], ["b", 2], ["c", 3]]).set_index([1, 0]).index
    found = reloaded_labels(fit, tmp_path, labels)
    assert (found.names, found.tolist()) == (["1", "0"], labels.tolist())
