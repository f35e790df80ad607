import shlex
import tomllib
from dataclasses import asdict, replace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.main import get_command

from tests.report import lakes
from tests.report.lakes import HOSTILE, commands, parse, saved, words
from tweetstock_dagster.engine.catalog import Catalog
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.report import SHOWN_SETTINGS, wording
from tweetstock_dagster.report.page import render
from tweetstock_dagster.settings import Settings
from tweetstock_dagster.training import search_space

SKILL, NONE, FEW = "skill", "no evidence", "too little data"


@pytest.fixture(scope="module")
def report(built):
    return saved(built)


def with_verdicts(lake, built, **changes):
    """A lake with no posts, and `built`'s results, changed."""
    for table in ("forecast_metrics", "ticker_metrics"):
        lakes.put(lake, table, built.read(table))
    literals = {name: pl.lit(value) for name, value in changes.items()}
    lakes.put(lake, "evaluations", built.read("evaluations").with_columns(**literals))
    return lake


def test_the_verdict_comes_first_with_its_interval_baselines_and_power(built, report):
    best = built.read("evaluations").sort("auc_gain").row(-1, named=True)
    assert report.select("section")[0]["id"] == "verdicts"
    assert words(report, "h1").startswith("The posts tell of returns")
    assert words(report, "#verdicts h2") == "The posts help to predict the next session's direction"
    for figure in ("", "_low", "_high"):
        assert f"{best[f'accuracy{figure}']:.1%}" in words(report, ".lead")
    assert f"{best['baseline_accuracy']:.1%} for the best naive" in words(report, ".lead")
    assert f"{best['prices_accuracy']:.1%} for the same model" in words(report, ".lead")
    card = f"would show for {best['model'].upper()}{best['detectable_gain']:+.3f}"
    assert card in words(report, "#verdicts .cards")
    assert best["reason"] in words(report, "#verdicts dl")


@pytest.mark.parametrize(
    ("verdict", "against_prices", "headline"),
    [
        (SKILL, NONE, "no evidence that it comes from the posts"),
        (NONE, SKILL, "No evidence that the posts predict"),
        (NONE, NONE, "No evidence that the posts predict"),
        (FEW, FEW, "Too little data"),
    ],
)
def test_the_headline_credits_the_posts_only_on_both_verdicts(
    lake, built, verdict, against_prices, headline
):
    with_verdicts(lake, built, verdict=verdict, verdict_vs_prices=against_prices)
    assert headline in words(parse(render(lake)), "h1")


def test_a_gain_is_not_credited_to_posts_alone_when_the_user_added_features(lake, built):
    own = with_verdicts(lake, built).override({"models": {"features": ["mine.news"]}})
    page = parse(render(own))
    assert words(page, "h1").startswith("The posts and your own features help")
    assert "mine.news" in words(page, ".warning")


def test_a_synthetic_lake_is_marked_and_a_real_one_is_suspected_of_a_leak(lake, built, report):
    page = parse(render(replace(with_verdicts(lake, built), synthetic=True)))
    assert all("synthetic" in words(page, part).lower() for part in ("title", "header", "h1"))
    assert "leak" not in words(page, ".warning")
    assert not report.select(".synthetic")
    assert "Treat that as a leak" in words(report, ".warning")


def test_nothing_is_loaded_from_outside_and_every_link_lands(built, report):
    policy = report.select_one("meta[http-equiv=Content-Security-Policy]")["content"]
    assert policy.startswith("default-src 'none'")
    assert not report.select("script, iframe, object, form")
    assert len(report.select("img[alt]")) > 10
    assert all(tag["src"].startswith("data:image/") for tag in report.select("[src]"))
    docs = parse((built.root / "data_docs" / "index.html").read_text("utf-8"))
    for link in report.select("a"):
        file, _, place = link["href"].partition("#")
        page = {"": report, "data_docs/index.html": docs}[file]
        assert not place or page.find(id=place)
    assert "url(" not in report.style.string


def test_posts_stay_text_and_exclusions_and_disagreements_have_examples(report):
    examples = words(report, "#data blockquote")
    assert f"{HOSTILE} $AA" in examples
    assert f"{HOSTILE} misfiled" in examples
    assert "Cashtag stuffing 1 post" in words(report, "#data h4")
    assert "In 1 case, a post's source" in words(report, "#data")
    assert not report.select("[onerror]")


def test_the_counts_agree_with_the_tables(built, report):
    mentions = built.read("daily_sentiment")["post_count"].sum()
    assert f"Kept mentions{mentions:,}" in words(report, "#data .cards")
    calls = report.select("#lexicons table")[0].select("td")
    assert sum(int(cell.string.replace(",", "")) for cell in calls) == mentions
    for matrix in report.select(".matrices table"):
        row = built.read("forecast_metrics").filter(
            model=matrix.abbr.string.lower(), forecaster="posts"
        )
        counts = row.select("true_up", "false_down", "false_up", "true_down").row(0)
        assert tuple(int(cell.string) for cell in matrix.select("td")) == counts
    accuracies = built.read("ticker_metrics").select("ticker", "accuracy").iter_rows()
    rows = {row.th.string: row.get_text() for row in report.select("#models details tr")}
    assert all(f"{accuracy:.1%}" in rows[ticker] for ticker, accuracy in accuracies)


def test_the_settings_and_versions_reproduce_it(built, report):
    shown = Settings().override(tomllib.loads(report.select_one("#reproduce pre").get_text()))
    assert shown.model_dump(include=SHOWN_SETTINGS) == built.settings.model_dump(
        include=SHOWN_SETTINGS
    )
    rows = [[c.get_text() for c in row.select("th, td")] for row in report.select("#reproduce tr")]
    assert ["evaluations", str(built.version("evaluations")), "2"] in rows


def test_an_address_with_a_password_is_not_shown(lake):
    secret = lake.override({"live": {"x": {"base_url": "http://me:hunter2@localhost"}}})
    assert "hunter2" not in render(secret)


def test_every_empty_section_names_a_command_that_exists(tmp_path):
    from tweetstock_dagster import cli

    lake = Lake.open(tmp_path / "it's a lake")
    page, program = parse(render(lake)), get_command(cli.build_app())
    assert words(page, "h1") == "No verdict yet"
    assert all(commands(page, f"#{s['id']}") for s in page.select("section:not(#reproduce)"))
    for line in commands(page):
        _, name, *arguments = shlex.split(line)
        options = program.commands[name].make_context(name, arguments).params
        assert str(lake.root) in map(str, options.values())
        if options.get("only"):
            assert Catalog(lake).select(None, options["only"].split(","))


@pytest.mark.parametrize(
    ("source", "said"),
    [("training posts", "training period's own posts"), ("glove.<b>.txt", "in glove.<b>.txt")],
)
def test_it_says_which_word_vectors_the_lstm_used(lake, built, source, said):
    fits = built.read("trained_models").with_columns(
        model=pl.lit("lstm"), embeddings=pl.lit(source)
    )
    lakes.put(with_verdicts(lake, built), "trained_models", fits)
    assert said in words(parse(render(lake)), "#models > p")


def test_failing_checks_are_shown(lake):
    failure = lakes.made_up("quality_results").with_columns(
        passed=False, table_name=pl.lit("prices")
    )
    lakes.put(lake, "quality_results", failure)
    page = parse(render(lake))
    assert f"7 rows, such as: {HOSTILE}" in words(page, "#data dd")
    assert "A blocking quality check" in words(page, "#verdicts .warning")


def test_a_search_says_how_much_of_it_remains(lake):
    lake = lake.override({"models": {"tuning": {"sweeps": ["dropout", "layers"]}}})
    planned = search_space.sweeps_of(lake.settings.models).items()
    wanted = [
        asdict(trial) | {"sweeps": sweeps, "trial_id": str(trial)}
        for trial, sweeps in planned
        if {"current", "dropout", "layers"} & set(sweeps)
    ]
    (figures,) = lakes.made_up("tuning_trials").head(1).to_dicts()

    def after(trials):
        lakes.put(lake, "tuning_trials", pl.DataFrame([figures | trial for trial in trials]))
        return parse(render(lake))

    page = after(wanted[:-3])
    assert f"3 of its {len(wanted)} trials remain" in words(page, "#tuning .warning")
    assert "3 of this sweep's 8 trials remain" in words(page, "#tuning .panel")
    page = after(wanted)
    assert not page.select("#tuning .warning") and "dropout" not in " ".join(commands(page))


def test_the_studies_on_request_fill_their_sections(lake):
    lakes.fill_studies(lake)
    page = parse(render(lake))
    assert not commands(page, "#audit") and "Accuracy by subsets" in words(page, "#tuning figure")
    assert "post_classification" not in " ".join(commands(page))
    assert "62.5%" in words(page, "#audit .leaky")
    assert "not results" in words(page, "#audit") and "not results" in words(page, "#tuning")
    assert not page.select("script, [onerror]")


@given(st.none() | st.floats(), st.sampled_from(["fixed", "signed", "percent", "p_value"]))
def test_a_figure_is_a_number_or_a_dash(value, form):
    shown = wording.FILTERS[form](value)
    assert shown == wording.MISSING or shown.strip("+−<%").replace(".", "").isdigit()
    assert shown not in ("−0.000", "−0.0%")


def test_the_errors_in_the_next_close_are_those_of_all_tickers_together(lake):
    rows = lakes.made_up("next_close").head(1).with_columns(model=pl.lit("elm"))
    pooled = rows.with_columns(ticker=pl.lit("(all)"), forecasts=1234)
    lakes.put(lake, "next_close", pl.concat([rows, pooled], how="vertical_relaxed"))
    (row,) = parse(render(lake)).select("#models tbody tr")
    assert row.td.string == "1,234"
