"""The explorer's pages, as a server gives them."""

import json
from datetime import date

import polars as pl
import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.desk.market import ODD_TEXTS, OUTAGE, SPIKE, TICKERS
from tests.report.lakes import HOSTILE, copy, parse, words
from tweetstock_dagster.desk import terms
from tweetstock_dagster.desk.views import Views
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.explorer import server

PAGES = ("/", "/ticker/BIG", f"/posts?date={SPIKE}", "/record")


def get(address, status=200):
    response = requests.get(address, timeout=60)
    assert response.status_code == status, response.text
    return parse(response.text)


def tickers(page):
    return [row["data-ticker"] for row in page.select("tr[data-ticker]")]


def test_the_screen_is_searched_and_sorted(site):
    assert tickers(get(f"{site}/?sort=ticker")) == TICKERS
    assert tickers(get(f"{site}/?sort=posts&date={SPIKE}"))[:2] == ["BIG", "MOOD"]
    assert tickers(get(f"{site}/?sort=mood&order=asc&date={SPIKE}"))[0] == "MOOD"
    assert len(tickers(get(f"{site}/?sort=forecast.direction_1d&page=9"))) == len(TICKERS)
    assert len(tickers(get(f"{site}/?sort=forecast.direction_1d&date=2021-01-20&path=x"))) == 9
    for search, found in {"$brk.b": ["BRK-B"], "biggins": ["BIG"], "^g": ["^GSPC"]}.items():
        assert tickers(get(f"{site}/?q={search}")) == found
    assert get(f"{site}/?q=other").select_one("#results a")["href"] == "/ticker/OTHER"


@pytest.mark.parametrize(
    ("written", "ticker"),
    [
        ("BRK.B", "BRK-B"),
        ("brk/b", "BRK-B"),
        ("%5EGSPC", "^GSPC"),
        ("OTHER", "OTHER"),
        ("MUTE", "MUTE"),
    ],
)
def test_any_spelling_of_any_ticker_has_a_page(site, written, ticker):
    page = get(f"{site}/ticker/{written}")
    assert words(page, "h1").split()[0] == ticker
    posts = get(site + page.select_one(".heading a")["href"])
    assert words(posts, ".eyebrow") == f"Posts about {ticker}"


def test_the_chart_has_the_daily_table_with_an_outage_as_a_gap(site, planted):
    chart = json.loads(get(f"{site}/ticker/BIG").select_one("#chart-data").string)
    daily = planted.read("daily_sentiment").filter(ticker="BIG").sort("session")
    sessions = chart["sessions"]
    assert sessions["posts"] == daily["post_count"].to_list()
    assert sessions["mood"] == pytest.approx(daily["sswn_mean"].to_list(), abs=1e-6)
    assert chart["gaps"] == {"first": [str(OUTAGE[0])], "last": [str(OUTAGE[-1])]}
    start = sessions["session"].index(str(OUTAGE[0]))
    assert sessions["trend"][start : start + 7] == [None] * 7
    assert chart["spikes"]["session"][0] == str(SPIKE)


def test_the_pages_of_posts_hold_each_post_once(site, planted):
    found, link = [], {"href": f"/posts?ticker=BIG&date={SPIKE}&order=oldest"}
    while link:
        page = get(site + link["href"])
        found += [post["data-id"] for post in page.select(".post")]
        link = page.select_one("a[rel=next]")
    rows = planted.read("session_tweets").filter(ticker="BIG", session=SPIKE)
    kept = rows.filter(pl.col("exclusion_reason").is_null()).sort("created_at", "post_id")
    assert found == kept["post_id"].to_list()
    excluded = get(f"{site}/posts?ticker=BIG&date={SPIKE}&show=excluded")
    assert "cashtag stuffing Names more than 4 tickers." in words(excluded, ".post")


def marks(lake, ticker, text, matched_by="cashtag"):
    time = pl.datetime(2021, 7, 14, time_zone="UTC")
    row = {"ticker": ticker, "text": text, "matched_by": matched_by}
    with Views(lake).snapshot() as snapshot:
        (pieces,) = terms.marked(snapshot, pl.DataFrame([row]).with_columns(created_at=time))
    assert "".join(piece.text for piece in pieces) == text
    return "".join(f"[{piece.text}]" if piece.terms else piece.text for piece in pieces)


def test_only_the_terms_about_the_ticker_are_marked(planted):
    text = ODD_TEXTS[1]
    assert marks(planted, "MOOD", text) == "$MOOD [upgraded.]\n$BIG  downgraded, $NOON upgraded"
    assert marks(planted, "NOON", text) == "$MOOD upgraded.\n$BIG  downgraded, $NOON [upgraded]"
    assert marks(planted, "BIG", "Sold my PUTS http://a.b/crash", "source").startswith(
        "[Sold my PUTS] http"
    )


@settings(max_examples=8)
@given(st.lists(st.sampled_from(["buy", "calls", "$BIG", "\n", " ", "🚀", "RT @a:", "!", "<b>"])))
def test_marking_loses_no_text(planted, parts):
    marks(planted, "BIG", " ".join(parts))


@pytest.mark.parametrize(
    ("path", "status", "said"),
    [
        ("/ticker/NONE", 404, "neither posts nor prices for NONE"),
        ("/ticker/<b>", 404, "'<b>' is not a ticker"),
        ("/?date=soon", 400, "soon is not a date"),
        (f"/posts?date={date(2021, 7, 5)}", 404, "was shut"),
        ("/posts?order=random()", 400, "order must be one of"),
        ("/?page=x", 400, "whole number"),
        ("/nowhere", 404, "Not Found"),
    ],
)
def test_a_wrong_address_is_explained(site, path, status, said):
    assert said in words(get(site + path, status), ".warning")


def test_other_sites_cannot_read_it_and_nothing_can_be_sent(site):
    response = requests.get(site, headers={"Origin": "http://other.invalid"}, timeout=60)
    assert "access-control-allow-origin" not in response.headers
    policy = response.headers["content-security-policy"]
    assert "default-src 'none'" in policy
    assert "unsafe" not in policy
    refused = requests.get(site, headers={"Host": "other.invalid"}, timeout=60)
    assert (refused.status_code, "BIG" in refused.text) == (400, False)
    assert requests.post(site, timeout=60).status_code == 405
    assert get(f"{site}/?q={requests.utils.quote(HOSTILE)}").select_one("main img") is None


def test_it_writes_nothing_and_waits_for_no_lock(planted, tmp_path):
    lake = copy(planted, tmp_path / "copy")

    def files():
        return {path: path.stat().st_mtime_ns for path in lake.root.rglob("*")}

    with lake.lock(), server.listen(0) as listener:
        before = files()
        with server.serving(lake, listener) as site:
            for path in PAGES:
                assert words(get(site + path), "h1")
        assert files() == before


def test_a_damaged_table_is_named(planted, tmp_path):
    lake = copy(planted, tmp_path / "copy")
    with server.listen(0) as listener, server.serving(lake, listener) as site:
        get(site)
        for path in lake.files("session_tweets"):
            path.unlink()
        # The first visit fails to read the files, and the second finds the table damaged.
        for _ in range(2):
            assert "tweetstock verify" in words(get(f"{site}/posts", 503), ".warning")


def test_a_taken_port_is_refused():
    with server.listen(0) as listener, pytest.raises(UserError, match="is taken"):
        server.listen(listener.getsockname()[1])
