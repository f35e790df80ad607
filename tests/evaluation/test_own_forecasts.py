from datetime import date

import polars as pl
import pytest

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.evaluation.own_forecasts import parse
from tweetstock_dagster.settings.targets import BY_NAME
from tweetstock_dagster.sources.files import read_table

HEADER = "ticker,session,probability\n"


@pytest.fixture
def read(tmp_path):
    def call(text, target="direction_1d"):
        (tmp_path / "mine.csv").write_text(text)
        return parse(read_table(tmp_path / "mine.csv"), "mine", target, None, BY_NAME)

    return call


def test_headers_symbols_dates_and_numbers_are_read_as_users_write_them(read):
    rows = read("Date;Symbol;Prob;Model\n15.03.2021;brk.b;0,625;\n16.03.2021;$AAPL;1e-05;other\n")
    assert rows.select("model", "ticker", "session", "probability").rows() == [
        ("mine", "BRK-B", date(2021, 3, 15), 0.625),
        ("other", "AAPL", date(2021, 3, 16), 0.00001),
    ]
    assert rows.filter(pl.col("target") != "direction_1d").is_empty()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,session,score\nA,2021-03-15,0.5\n", "no probability column"),
        (HEADER + "A,2021-03-15,0.5\nA,2021-03-16,55\n", "Row 2 has '55' as its probability"),
        (HEADER + "A,2021-03-15,\n", "Row 1 has '' as its probability"),
        (HEADER + "A,2021-03-15,NaN\n", "Row 1 has 'NaN' as its probability"),
        (HEADER + "A,soon,0.5\n", "Row 1 has 'soon' as its session"),
        (HEADER + "two words,2021-03-15,0.5\n", "as its ticker"),
        (HEADER + "A,2021-03-15,0.5\na,2021-03-15,0.6\n", "Row 2 forecasts A on 2021-03-15 again"),
        (HEADER, "no rows|empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_an_unknown_target_lists_the_known_ones(read):
    with pytest.raises(UserError, match="direction_7d"):
        read(HEADER + "A,2021-03-15,0.5\n", target="weekly")
