"""Decisions on the command line and in reports, against those of Python."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import unsmear
from unsmear.inference.query import Query
from unsmear.tables import parquet

FIT = ("fit", "--value", "x", "--sd", "se", "--estimator", "normal")


def write(size, path="in.csv"):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"name": [f"row <{i}> $x$ 学" for i in range(size)], "se": rng.uniform(0.2, 0.6, size)}
    )
    table = table.assign(x=rng.normal(rng.normal(0.5, 1, size), table["se"]), target=rng.normal(size=size))
    table.to_parquet(path) if path.endswith("parquet") else table.to_csv(path, index=False)
    error = unsmear.Normal(table["se"])
    return table, (unsmear.fit(table["x"], error, "normal"), table["x"], error)


@pytest.mark.parametrize(
    ("words", "keywords"),
    [
        ([], {}),
        (["--null", "target"], {"null": "target"}),
        (["--null", 1, "--plug-in"], {"null": 1, "plug_in": True}),
        (["--above", 1], {"above": 1}),
        (["--below", -0.2], {"below": -0.2}),
        (["--top", 0.2], {"top": 0.2}),
    ],
)
def test_the_selection_is_pythons(cli, words, keywords):
    table, arguments = write(60)
    shown = cli(*FIT, "in.csv", "--fdr", 0.1, *words, "--label", "name", "--posterior", "out.csv").stdout
    keywords = {key: table[value] if value == "target" else value for key, value in keywords.items()}
    rows, written = unsmear.select(*arguments, fdr=0.1, **keywords), pd.read_csv("out.csv")
    for name in rows:
        np.testing.assert_allclose(written[name].astype(float), rows[name], atol=1e-6)
    assert f"{int(rows.selected.sum())} of 60 rows" in shown
    assert table["name"][rows.prob_false.values.argmin()] in shown


def test_ratios_are_given_and_reported_as_ratios(cli):
    table, arguments = write(12)
    table.assign(x=np.exp(table["x"]), target=np.exp(table["target"])).to_csv("in.csv", index=False)
    words = ("--ratio", "--null", "target", "--fdr", 0.1, "--above", 2, "--draws", 2, "--ranks")
    shown = cli(*FIT, "in.csv", *words, "--posterior", "out.csv", "--report", "page.html").stdout
    rows = unsmear.posterior(*arguments, null=table["target"], draws=2, top=1)
    written = pd.read_csv("out.csv")
    np.testing.assert_allclose(written[["draw_1", "draw_2"]], np.exp(rows.posterior_draws), rtol=1e-6)
    np.testing.assert_allclose(written[["prob_above", "rank"]].T, [rows.prob_above, rows["rank"]], atol=1e-6)
    np.testing.assert_array_equal(
        written["selected"], unsmear.select(*arguments, fdr=0.1, above=np.log(2)).selected
    )
    assert "rows are above 2," in shown
    assert f"<td>{np.exp(table['x']).max():.1f}" in Path("page.html").read_text(encoding="utf-8")


def test_a_threshold_beyond_the_support_is_refused_as_a_ratio(cli):
    pd.DataFrame({"x": [0.5, 1, 2]}).to_csv("in.csv", index=False)
    words = "fit in.csv --value x --sd 0.3 --ratio --support 0.1 10 --above 13"
    assert "--above is 13, but the true values lie from 0.1 to 10." in cli(*words.split()).stderr


@pytest.mark.parametrize("words", [[], ["--top", 5], ["--estimator", "james-stein"]])
def test_a_file_too_large_to_load_gives_the_same_rows(cli, monkeypatch, words):
    write(200, "in.parquet")
    cli(*FIT, "in.parquet", *words, "--posterior", "whole.csv")
    monkeypatch.setattr(parquet, "MOST_ROWS_LOADED", 10)
    monkeypatch.setattr(parquet, "BATCH_ROWS", 70)
    cli(*FIT, "in.parquet", *words, "--posterior", "parts.csv")
    pd.testing.assert_frame_equal(pd.read_csv("parts.csv"), pd.read_csv("whole.csv"), atol=1e-3)


def test_a_file_in_parts_has_its_intervals_computed_once(cli, monkeypatch):
    write(200, "in.parquet")
    monkeypatch.setattr(parquet, "MOST_ROWS_LOADED", 10)
    asked, answer = [], Query.answer
    monkeypatch.setattr(
        Query, "answer", lambda query, rows: asked.append(query.wanted) or answer(query, rows)
    )
    cli(*FIT, "in.parquet", "--posterior", "parts.csv")
    assert sum("lower" in wanted for wanted in asked) == 1
    written = pd.read_csv("parts.csv")
    expected = [written["lfsr"][written["lfsr"] <= own].mean() for own in written["lfsr"]]
    np.testing.assert_allclose(written["svalue"], expected, rtol=1e-3)


def test_a_report_leads_with_the_answer_and_names_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table, (fit, *_) = write(100)
    table = table.set_index("name")
    rows = unsmear.select(fit, table["x"], unsmear.Normal(table["se"]), top=0.1, fdr=0.1)
    fit.unsmear.report("fit.html", rows=rows)
    rows.unsmear.report("rows.html")
    for name, last in (("fit.html", "Log-likelihood"), ("rows.html", "How unsmear made this")):
        text = html.unescape(re.sub("<[^>]*>", " ", Path(name).read_text(encoding="utf-8")))
        order = ["in the top 10%", "The selected rows", rows["rank"].idxmin().item(), "lowest rows"]
        places = [text.index(part) for part in (*order, rows["rank"].idxmax().item(), last)]
        assert places == sorted(places)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--draws", 5], "--draws needs --posterior"),
        (["--fdr", 5], "fdr must lie between 0 and 1"),
        (["--fdr", 0.1, "--above", 1, "--top", 0.1], "not both"),
        (["--label", "nam"], "'name'"),
        (["--null", "name", "--fdr", 0.1], "line 2"),
    ],
)
def test_bad_options_are_refused(cli, words, message):
    write(10)
    outcome = cli(*FIT, "in.csv", *words)
    assert outcome.exit_code == 2
    assert message in outcome.stderr
