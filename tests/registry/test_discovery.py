import textwrap
from importlib import metadata

import pytest

import unsmear
from unsmear.registry.discovery import Registry

GOOD = """
import attrs, unsmear

@attrs.frozen
class Mine(unsmear.MixingEstimator):
    name = "{name}"
    def estimate(self, problem):
        return unsmear.Distribution.from_atoms([0], [1])

@unsmear.hookimpl
def {hook}():
    return [Mine]
"""


@pytest.fixture
def registry_with(tmp_path, monkeypatch):
    """Installs modules as the plugins of a package, and discovers them beside the built-in ones."""

    def discover(**modules):
        info = tmp_path / "a_stranger-2.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text("Metadata-Version: 2.1\nName: a-stranger\nVersion: 2.0\n")
        (info / "entry_points.txt").write_text(
            "[unsmear]\n" + "".join(f"{name} = {name}\n" for name in modules)
        )
        for name, source in modules.items():
            (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
        monkeypatch.syspath_prepend(tmp_path)
        return Registry(metadata.entry_points(group="unsmear"))

    return discover


def test_nothing_is_built_in_except_through_entry_points():
    empty = Registry([])
    assert empty.estimators.classes == empty.error_models.classes == empty.metrics.classes == {}


def test_faulty_plugins_are_reported_and_stop_nothing_else(registry_with, caplog):
    registry = registry_with(
        a_raises="raise RuntimeError('no licence')",
        b_exits="import sys; sys.exit(3)",
        c_misspelt=GOOD.format(name="lost", hook="unsmear_estimator"),
        d_usurper=GOOD.format(name="npmle", hook="unsmear_estimators"),
        e_wrong_kind=GOOD.format(name="odd", hook="unsmear_metrics"),
        f_no_hook="",
        g_good=GOOD.format(name="mine", hook="unsmear_estimators"),
    )
    causes = [
        "no licence",
        "SystemExit",
        "unsmear_estimator",
        "taken by unsmear",
        "not a subclass",
        "no hook",
    ]
    for failure, cause in zip(registry.failures, causes, strict=True):
        assert cause in failure
        assert failure in caplog.text
    assert registry.estimators.find("npmle").__module__.startswith("unsmear_npmle")
    assert str(registry.estimators.sources[registry.estimators.find("mine")]) == "a-stranger 2.0"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: unsmear.estimator("nmple"), "Did you mean 'npmle'"),
        (lambda: unsmear.estimator("npmle", tolerence=1), "Did you mean 'tolerance'"),
        (lambda: unsmear.estimator("npmle", tolerance=-1), "tolerance must be .* or more, not -1"),
        (lambda: unsmear.error_model("Laplace", sd=1), "Did you mean 'laplace'"),
        (lambda: unsmear.error_model("normal"), "needs a value for sd"),
        (lambda: unsmear.metric("wasserstien"), "Did you mean 'wasserstein'"),
    ],
)
def test_mistakes_get_the_nearest_match(call, message):
    with pytest.raises(unsmear.InputError, match=message):
        call()
