"""The report opens with what the posts do tell, and what they do not."""

from tests.report.lakes import parse, words
from tweetstock_dagster.report import page
from tweetstock_dagster.stages.evidence.signal_tests import SIGNAL_TESTS


def opened_with(lake, *tests):
    common = {"moment": "close", "tradable": False, "method": "across tickers", "partial_ic": 0.05}
    common |= {"partial_ic_t": 6.0, "partial_effect": -0.021, "detectable_ic": 0.03}
    records = [dict(zip(("signal", "outcome", "verdict"), t, strict=True)) | common for t in tests]
    lake.write(SIGNAL_TESTS, SIGNAL_TESTS.from_records(records))
    return parse(page.render(lake))


def test_it_names_each_finding_with_its_size_and_what_was_not_found(lake):
    report = opened_with(
        lake,
        ("overnight_sswn", "gap", "signal"),
        ("overnight_vader", "gap", "no evidence"),
        ("sswn_mean", "forward_return_1d", "no evidence"),
        ("sswn_mean", "next_volume", "too little data"),
    )
    assert words(report, "h1") == "The posts tell of the opening gap, with no evidence on returns"
    found = words(report, ".findings")
    assert "The opening gap is 2.10% lower for each standard deviation of the night's" in found
    assert "cannot be traded" in found and "about 0.03" in found and "volume" not in found


def test_with_no_signal_it_says_so(lake):
    report = opened_with(lake, ("sswn_mean", "forward_return_1d", "no evidence"))
    assert words(report, "h1") == "No evidence that the posts tell of returns"
