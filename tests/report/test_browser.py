import pytest

from tests.browser import browser, page  # noqa: F401
from tests.report import lakes
from tweetstock_dagster.report.page import render

pytestmark = pytest.mark.slow
# 190 mm between the margins.
A4_TEXT_PIXELS = 718


@pytest.fixture(scope="module")
def fullest(built, tmp_path_factory):
    """A report with every section filled, for ten models and nine targets."""
    folder = tmp_path_factory.mktemp("fullest")
    lake = lakes.copy(built, folder / "lake")
    lakes.fill_studies(lake)
    lakes.fill_models(lake)
    path = folder / "report.html"
    path.write_text(render(lake), "utf-8")
    return path


def test_it_opens_offline_without_errors_and_posts_stay_text(page, fullest):  # noqa: F811
    problems, requests = [], []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: requests.append(request.url))
    page.context.set_offline(True)
    page.goto(fullest.as_uri())

    assert page.locator("blockquote", has_text=lakes.HOSTILE).first.is_visible()
    assert page.title() == "tweetstock report"
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert [url for url in requests if not url.startswith("data:")] == [fullest.as_uri()]
    assert problems == []
    assert fullest.stat().st_size < 3_000_000


@pytest.mark.parametrize("width", [1280, 380])
def test_it_fits_the_window_and_the_navigation_works(page, fullest, width):  # noqa: F811
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(fullest.as_uri())
    assert page.locator("h1").bounding_box()["y"] < 200
    assert page.locator("#verdicts > details[open]").count() == 1

    page.get_by_role("link", name="Backtest").click()
    header = page.locator("header").bounding_box()
    assert header["height"] <= page.locator("#backtest h2").bounding_box()["y"] < 200

    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_on_paper_nothing_is_folded_away_or_cut_off(page, fullest):  # noqa: F811
    page.set_viewport_size({"width": A4_TEXT_PIXELS, "height": 800})
    page.emulate_media(media="print")
    page.goto(fullest.as_uri())
    assert page.locator("details:not([open]) th", has_text="Rank IC").count() == 9
    lost = """part => !part.checkVisibility()
        || part.scrollWidth > part.clientWidth + 1 || part.scrollHeight > part.clientHeight + 1"""
    parts = page.locator(".table, figure, dl, pre")
    assert parts.evaluate_all(f"all => all.filter({lost}).map(part => part.innerText)") == []
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_TEXT_PIXELS


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_data_docs_are_a_click_away_and_suit_a_phone(page, built, scheme, is_dark):  # noqa: F811
    page.set_viewport_size({"width": 380, "height": 800})
    page.emulate_media(color_scheme=scheme)
    page.goto((built.root / "report.html").as_uri())
    page.get_by_role("link", name="Data Docs").click()
    assert "checks" in page.locator("h1").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 380
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(paper) < 128) == is_dark
