import csv
import io
import subprocess
import sys

from tests.support import bars, built, posts


def scored(tweetstock, path, content, *options):
    path.write_text(content, "utf-8")
    return list(csv.DictReader(io.StringIO(tweetstock("score", path, *options).stdout)))


def test_score_keeps_rows_and_columns_and_makes_no_lake(tweetstock, tmp_path):
    content = (
        'id,Tweet,sswn\n1369750000000000001,"@ann so ""bullish"",\nyes 🚀",1\n007,,-3.50\n'
        ",-5% today,\n,-5% today,\n"
    )
    rows = scored(tweetstock, tmp_path / "posts.csv", content)
    assert list(rows[0]) == ["id", "Tweet", "sswn_input", "vader", "swn", "sswn"]
    assert [list(row.values())[:3] for row in rows] == list(csv.reader(io.StringIO(content)))[1:]
    assert float(rows[0]["sswn"]) > float(rows[1]["sswn"]) == 0 > float(rows[2]["sswn"])
    assert not (tmp_path / "lake").exists()


def test_score_keeps_formulas_as_text(tweetstock, tmp_path):
    formulas = ["=1+1", "@SUM(A1)", "+cmd|x!A0", "-2+3", "+A1", " =A1"]
    content = "=name,text\n" + "".join(f'x,"{cell}"\n' for cell in formulas)
    rows = scored(tweetstock, tmp_path / "posts.csv", content)
    assert [row["text"] for row in rows] == [f"'{cell}" for cell in formulas]
    assert "'=name" in rows[0]


def test_score_asks_which_column(tweetstock, tmp_path):
    path = tmp_path / "posts.csv"
    rows = scored(tweetstock, path, "a,b\nbullish,bearish\n", "--text-column", "b")
    assert float(rows[0]["sswn"]) < 0
    assert "--text-column: a, b" in tweetstock("score", path, status=1).stderr


def test_score_imports_nothing_heavy(tmp_path):
    (tmp_path / "posts.csv").write_text("text\nbullish\n")
    program = "from tweetstock_dagster.cli import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "score", tmp_path / "posts.csv"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "polars" in imported
    assert not imported & {"nltk", "sklearn", "scipy", "pandas", "dagster", "deltalake"}


def test_explain_a_text(tweetstock):
    shown = tweetstock("explain", "-5% so I sold my puts").stdout
    assert all(part in shown for part in ("-#%", "sold my puts", "sell puts", "market", "vader"))


def test_explain_a_session_with_the_lakes_lexicon(tweetstock, lake):
    (lake.root / "lexicon").mkdir(exist_ok=True)
    (lake.root / "lexicon/overrides.csv").write_text("term,score\nzorbly,0.9\n")
    given = posts(
        ("2021-03-01T22:00:00", "$AAPL looks zorbly"), ("2021-03-03T15:00:00", "$AAPL plunges")
    )
    built(lake, given, bars("AAPL", [1, 2, 3]), stages=["session_tweets"])
    shown = tweetstock("explain", "--ticker", "aapl", "--date", "2021-03-02").stdout
    assert "$AAPL looks zorbly" in shown and "override" in shown and "plunge" not in shown
    failed = tweetstock("explain", "--ticker", "AAPL", "--date", "2021-03-06", status=1)
    assert "nearest is 2021-03-03" in failed.stderr
