import math
import os
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tweetstock_dagster import score
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sentiment.build import knowledge_base, sentiwordnet, term_lists
from tweetstock_dagster.sentiment.lexicons import DATA, shipped, unlearned


def test_strength_weighs_senses_by_rank():
    senses = pl.DataFrame({"positive": [0.5, 0.0], "negative": [0.0, 0.25], "rank": [1, 2]})
    assert senses.select(sentiwordnet.OBJECTIVE).to_series().to_list() == [0.5, 0.75]
    assert senses.select(sentiwordnet.STRENGTH).item() == (0.5 - 0.25 / 2) / (1 + 1 / 2)


def test_information_gain_is_equation_4():
    counts = pl.DataFrame({"up": [3.0, 1.0, 0.0], "down": [0.0, 1.0, 3.0]})
    gain = counts.select(knowledge_base.information_gain(pl.col("up"), pl.col("down")))
    without_first = -(0.2 * math.log2(0.2) + 0.8 * math.log2(0.8))
    one_sided = 8 * (1 - 5 / 8 * without_first)
    assert gain.to_series().to_list() == pytest.approx([one_sided, 0, one_sided])


def test_the_knowledge_base_drops_objective_and_two_faced_terms():
    senses = pl.DataFrame(
        {
            "term": ["fine", "dire", "desk", "wicked", "wicked"],
            "positive": [0.8, 0.0, 0.1, 0.0, 0.8],
            "negative": [0.0, 0.8, 0.0, 0.8, 0.0],
            "rank": [1, 1, 1, 1, 2],
        }
    ).with_columns(pos=pl.lit("a"), synset=pl.row_index())
    entries = knowledge_base.knowledge_base(senses, senses.select("synset", "positive", "negative"))
    assert entries.select("term", pl.col("score").sign()).rows() == [("dire", -1), ("fine", 1)]


def test_term_lists_expand_sets_and_choices(tmp_path):
    path = tmp_path / "terms.txt"
    path.write_text("# note\n0.9: go up\n@way: up|higher\n0.5: [go|] @way, Sell-off, +#%\n")
    terms = dict(term_lists.read_terms([path], "market").select("term", "score").rows())
    broad = dict.fromkeys(["go higher", "up", "higher", "sell off", "+#%"], 0.5)
    assert terms == broad | {"go up": 0.9}
    for wrong in ("2: moon", "high: moon", "0.5: @missing", "0.5 moon", "0.5: [go|run up"):
        path.write_text(wrong)
        with pytest.raises(UserError, match="line 1"):
            term_lists.read_terms([path], "market")


def test_the_shipped_table_holds_the_term_lists():
    listed = term_lists.market_terms()
    assert len(listed) > 2500
    assert_frame_equal(unlearned().filter(origin="market"), listed)
    assert set(term_lists.paper_terms()["term"]) <= set(shipped("sswn")["term"])


def test_no_name_carries_a_score():
    names = [*term_lists.names(), "aapl", "tsla", "gme", "amc", "btc", "china", "zuckerberg"]
    scores = pl.DataFrame({"name": names}).hstack(score(names))
    assert scores.filter(pl.col("sswn") != 0)["name"].to_list() == []


@pytest.mark.slow
def test_a_rebuild_agrees_with_the_shipped_tables(shared, tmp_path):
    command = [sys.executable, "-m", "tweetstock_dagster.sentiment.build"]
    subprocess.run(
        [*command, shared / "data/labelled", "--out", tmp_path],
        env=os.environ | {"NLTK_DATA": str(shared / "data/nltk_data")},
        check=True,
    )
    for name in ("swn.parquet", "sswn.parquet"):
        rebuilt, kept = pl.read_parquet(tmp_path / name), pl.read_parquet(DATA / name)
        assert_frame_equal(rebuilt, kept, abs_tol=0.0025)
