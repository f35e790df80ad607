"""The explorer in a real browser."""

import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import duckdb
import polars as pl
import psutil
import pytest
import requests
from playwright.sync_api import expect

from tests.browser import browser, page  # noqa: F401
from tests.desk.market import LAST, OUTAGE, SPIKE, at, planted_posts
from tests.operations.faults import TWEETSTOCK
from tests.report.lakes import HOSTILE, copy
from tests.support import posts
from tweetstock_dagster.engine.execute import CheckFailed, build
from tweetstock_dagster.engine.progress import Progress
from tweetstock_dagster.explorer import server
from tweetstock_dagster.lake.warehouse import publish
from tweetstock_dagster.sources.ledger.frames import ingest_frames

pytestmark = pytest.mark.slow
PAGES = ("/", "/ticker/BIG", f"/posts?ticker=BIG&date={SPIKE}", "/record")


@pytest.fixture
def tab(page):  # noqa: F811
    """A page that must log no error, and ask for nothing beyond loopback."""
    problems = []
    expect.set_options(timeout=30_000)
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)

    def only_loopback(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            return route.continue_()
        problems.append(route.request.url)
        route.abort()

    page.route("**/*", only_loopback)
    yield page
    assert problems == []


def sql(lake, query):
    with duckdb.connect(publish(lake), read_only=True) as connection:
        return connection.execute(query).fetchone()


def signed(value, form):
    return format(value, f"+z{form}").replace("-", "−")


def big_posts(tab):
    return tab.locator("tr[data-ticker=BIG] .posts")


def test_from_the_screen_to_a_ticker_a_spike_and_its_posts(tab, site, planted):
    figures = """
        select post_count, raw_count - post_count, sswn_mean, return_1d
        from daily_sentiment join price_features using (ticker, session)
        where ticker = 'BIG' and session = '{}'
    """
    count, _, mood, change = sql(planted, figures.format(LAST))
    (forecast,) = sql(planted, "select forecast from issued_forecasts where ticker = 'BIG'")
    tab.goto(site)
    expect(tab.locator("main p").first).to_contain_text("The posts are stale")
    row = tab.locator("tr[data-ticker=BIG]")
    expect(big_posts(tab)).to_have_text(str(count))
    expect(row.locator(".mood > span")).to_have_text(signed(mood, ".2f"))
    expect(row.locator(".price > span")).to_have_text(signed(change, ".1%"))
    expect(row.locator("td").last).to_have_text(f"{forecast:.1%}")

    row.get_by_role("link", name="BIG", exact=True).click()
    bars = tab.locator("#chart .bars .point path")
    (sessions,) = sql(planted, "select count(*) from feed_sessions")
    expect(bars).to_have_count(sessions)
    gap = tab.evaluate("chart.layout.shapes[0]")
    assert gap["x0"] < str(OUTAGE[0]) and str(OUTAGE[-1]) < gap["x1"]
    forecast, rose = sql(
        planted,
        "select probability, direction_1d from predictions join labels using (ticker, session) "
        f"where ticker = 'BIG' and session = '{LAST - timedelta(1)}'",
    )
    cells = tab.locator("tr.forecast").nth(1).locator("td")
    expect(cells).to_contain_text([f"{forecast:.1%}", "yes" if rose else "no", "Not issued"])

    box = tab.locator("#chart .nsewdrag").first.bounding_box()
    tab.mouse.move(box["x"] + box["width"] / 2, box["y"] + 50)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"] * 0.75, box["y"] + 50, steps=3)
    tab.mouse.up()
    expect(tab).to_have_url(re.compile("from=2021-04-1.&to=2021-06-"))
    tab.get_by_role("button", name="1M").click()
    expect(tab).to_have_url(re.compile("from=2021-07-01&to=2021-08-01"))
    tab.reload()
    expect(bars).to_have_count(sessions)
    assert tab.evaluate("chart.layout.xaxis.range") == ["2021-07-01", "2021-08-01"]
    tallest = max((bar.bounding_box() for bar in bars.all()[-20:]), key=lambda box: box["height"])
    tab.mouse.click(tallest["x"] + tallest["width"] / 2, tallest["y"] + 20, delay=50)

    expect(tab).to_have_url(f"{site}/posts?ticker=BIG&date={SPIKE}")
    count, excluded, mood, _ = sql(planted, figures.format(SPIKE))
    expect(tab.locator(".tabs b")).to_contain_text([str(count), str(excluded)])
    expect(tab.locator("#mood")).to_have_text(signed(mood, ".2f"))
    hostile = tab.locator(".post", has_text="crushed earnings")
    assert hostile.locator("p").text_content() == f"{HOSTILE} $BIG crushed earnings"
    expect(hostile.locator("mark.up").last).to_have_text("crushed earnings")
    assert tab.title() == "Posts about BIG, 14 Jul 2021 · tweetstock"

    tab.get_by_role("link", name="Track record").click()
    (issued,) = sql(planted, "select count(*) from issued_forecasts")
    expect(tab.locator(".card b")).to_contain_text(["0", "0", str(issued)])


def test_the_command_serves_on_loopback_until_it_is_interrupted(planted):
    command = [*TWEETSTOCK, "explore", "--port", "0", "--lake", planted.root]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = re.search(r"http://\S+", process.stderr.readline())[0]
            assert 'data-ticker="BIG"' in requests.get(address, timeout=120).text
            assert {each.laddr.ip for each in process.net_connections()} == {"127.0.0.1"}
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_the_keyboard_alone_finds_a_ticker_and_its_spike(tab, site):
    tab.goto(f"{site}/?date={SPIKE + timedelta(1)}")
    tab.keyboard.press("[")
    expect(tab.locator("h1")).to_have_text("Wednesday 14 Jul 2021")
    tab.wait_for_load_state()
    tab.keyboard.type("/bi")
    expect(tab.locator("tbody tr")).to_have_count(1)
    expect(tab).to_have_url(f"{site}/?q=bi&date={SPIKE}")
    tab.keyboard.press("ArrowDown")
    tab.keyboard.press("Enter")
    expect(tab.locator("#chart .main-svg").first).to_be_visible()
    tab.keyboard.press("j")
    tab.keyboard.press("Enter")
    expect(tab).to_have_url(f"{site}/posts?ticker=BIG&date={SPIKE}")


def test_every_page_fits_a_phone_and_follows_dark_mode(tab, site):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.emulate_media(color_scheme="dark")
    for path in PAGES:
        tab.goto(site + path)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
        shades = re.findall(r"\d+", tab.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert max(map(int, shades)) < 60


class Pausing(Progress):
    """Calls `look` after each commit of a run."""

    def __init__(self, look):
        super().__init__()
        self.look = look

    def committed(self, stage, commit):
        self.look(stage.name)


def test_an_empty_lake_fills_while_its_pages_are_open(tab, lake):
    seen = {}

    def look(stage):
        for path in ("/", "/record"):
            assert tab.goto(site + path).ok, (stage, path)
            seen[stage, path] = tab.locator("main").inner_text()

    with server.listen(0) as listener, server.serving(lake, listener) as site:
        for path in PAGES[:3]:
            tab.goto(site + path)
            expect(tab.locator("main")).to_contain_text("tweetstock ingest PATH")
        first_weeks = planted_posts().filter(pl.col("created_at").dt.month() == 1)
        ingest_frames(lake, "first", first_weeks)
        lake = lake.configure({"market": {"tickers": ["BIG"]}})
        stages = ["listings", "feed_gaps", "daily_sentiment"]
        build(lake, stages=stages, progress=Pausing(look))
        tab.goto(f"{site}/?date=2021-01-28")
        query = "select post_count from daily_sentiment where session = '2021-01-28'"
        expect(big_posts(tab)).to_have_text(str(*sql(lake, query)))
    assert "no scored posts yet" in seen["raw_tweets", "/"]
    assert "No forecast has been issued" in seen["raw_tweets", "/record"]


def test_a_run_in_progress_and_then_a_blocked_one(tab, planted, tmp_path):
    lake = copy(planted, tmp_path / "copy")
    late = posts((f"{at(LAST, 6.5):%FT%T}", "$BIG soaring"), post_id=["7"])
    with server.listen(0) as listener, server.serving(lake, listener) as site:
        tab.goto(site)
        before = int(big_posts(tab).inner_text())
        ingest_frames(lake, "late", late)
        with ThreadPoolExecutor(1) as pool:
            with lake.lock("stage-tweet_sentiment"):
                run = pool.submit(build, lake, stages=["session_tweets"])
                tab.reload()
                expect(tab.locator(".warning").first).to_contain_text("not scored yet")
                expect(big_posts(tab)).to_have_text(str(before))
            run.result()
        tab.reload()
        expect(big_posts(tab)).to_have_text(str(before + 1))
        expect(tab.locator("main")).not_to_contain_text("not scored yet")

        tests = lake.root / "dbt_like_sql" / "tests"
        tests.mkdir(parents=True)
        (tests / "never.sql").write_text("select * from {{ ref('labels') }}")
        with pytest.raises(CheckFailed):
            build(lake, stages=["labels"])
        for path in PAGES:
            assert tab.goto(site + path).ok
            expect(tab.locator(".warning").first).to_contain_text(
                "blocked by the check labels.never"
            )
        (tests / "never.sql").unlink()
        tab.reload()
        expect(tab.locator("main")).not_to_contain_text("blocked")
