import json
import logging
import re
import time
import traceback
from datetime import UTC, datetime, timedelta

import pytest

from tests.live.server import DROP, Reply
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.live import TransientError

LAST_MONTH = (datetime.now(UTC).replace(day=1) - timedelta(1)).replace(hour=21, minute=0)
USAGE_CAPPED = {"title": "UsageCapExceeded", "type": "https://api.x.com/2/problems/usage-capped"}


@pytest.mark.parametrize(
    "stop", [Reply(429, USAGE_CAPPED), Reply(402, {"title": "CreditsDepleted"})]
)
def test_a_used_up_plan_stops_without_waiting_and_keeps_what_came(x, stop, pauses):
    x.server.publish(150)
    x.server.faults[2] = stop
    with pytest.raises(UserError, match="Waiting will not help"):
        x.poll()
    assert (len(x.stored()), len(x.server.requests), pauses) == (100, 2, [])


def test_the_caps_hold_across_polls_and_a_higher_one_resumes(x, clock):
    clock(LAST_MONTH)  # Its last day, when the whole budget is free.
    x.server.publish(300)
    caps = {"posts_per_poll": 125, "posts_per_month": 200}
    first, second, third = (x.poll(**caps) for _ in range(3))
    assert (first.posts, second.posts, third.posts, len(x.server.served)) == (125, 75, 0, 200)
    assert "live.x.posts_per_poll" in first.notes[0]
    assert "live.x.posts_per_month" in third.notes[0]

    assert x.poll().posts == 100
    assert x.stored() == x.server.posts


def test_a_lost_answer_counts_against_the_cap_and_a_refusal_does_not(x):
    x.server.publish(5)
    x.server.faults |= {1: DROP, 2: Reply(500)}
    assert x.poll().notes == ["105 of this month's 100,000 posts are used."]


def test_queries_take_turns_at_the_allowance(x):
    x.server.publish(300)
    x.poll(queries=["$AAPL", "$MSFT"], posts_per_poll=200)
    assert [request.query["query"] for request in x.server.requests] == ["$AAPL", "$MSFT"]


def test_a_busy_query_gets_its_newest_posts_on_every_day_of_the_month(x, clock):
    spent = 0
    for day in [*range(1, 11), LAST_MONTH.day]:
        clock(LAST_MONTH.replace(day=day))
        x.server.served.clear()
        x.server.publish(3_000, age=86_400, spacing=28.8)
        summary = x.poll(posts_per_month=5_000)
        spent += summary.posts
        assert summary.posts >= 150
        assert sorted(x.server.served) == sorted(x.server.posts)[-summary.posts :]
        assert spent <= 5_000 * (day + 1) / LAST_MONTH.day
        if day <= 10:
            share = re.search(r"cover (\d+)% of the 24.0 hours", " ".join(summary.notes))
            assert int(share[1]) == pytest.approx(summary.posts / 30, abs=1)
    assert json.loads((x.root / "live/x/state.json").read_text())["gaps"] == {"$AAPL": []}


def test_what_was_skipped_is_read_after_every_querys_new_posts(x):
    x.server.publish(300)
    x.poll(posts_per_poll=100)
    x.server.publish(20, age=1)
    x.server.served.clear()
    x.poll(posts_per_poll=120)
    newest_first = sorted(x.server.posts, reverse=True)
    assert x.server.served == newest_first[:20] + newest_first[120:220]


def test_a_small_allowance_goes_round_the_queries(x):
    x.server.publish(300)
    queries = ["$A", "$B", "$C"]
    assert "$C: read none (0%)" in " ".join(x.poll(queries=queries, posts_per_poll=20).notes)
    x.poll(queries=queries, posts_per_poll=20)
    assert [request.query["query"] for request in x.server.requests][:3] == queries


def test_an_interrupted_sweep_in_the_earlier_form_of_the_state_is_finished(x):
    x.server.publish(30)
    ids = sorted(x.server.posts)
    cursor = {"done": ids[9], "done_at": time.time(), "oldest": ids[20], "newest": ids[24]}
    state = {"cursors": {"$AAPL": cursor | {"began_at": time.time()}}, "spent": {}}
    (x.root / "live/x").mkdir(parents=True)
    (x.root / "live/x/state.json").write_text(json.dumps(state))
    x.poll()
    assert sorted(x.server.served) == ids[10:20] + ids[25:]


def test_a_damaged_state_does_not_reset_the_budget(x):
    x.poll()
    (x.root / "live/x/state.json").write_text('{"curs')
    with pytest.raises(UserError, match=r"state\.json is damaged"):
        x.poll()


def test_an_edited_post_is_one_post(x):
    x.server.publish(1)
    x.poll()
    x.server.publish(1, age=1)
    first, edited = x.server.posts
    x.server.edits[edited] = first
    assert x.poll().posts == 1
    assert len(x.stored()) == 1


def test_a_refused_cashtag_query_is_named_and_the_others_go_on(x):
    x.server.publish(5)
    x.server.faults[1] = Reply(400, {"errors": [{"message": "invalid operator 'cashtag'"}]})
    summary = x.poll(queries=["$AAPL", "Apple"])
    assert list(summary.failed) == ["$AAPL"]
    assert "search for keywords" in summary.failed["$AAPL"]
    assert x.stored() == x.server.posts


def test_a_page_with_both_data_and_errors_is_kept(x):
    x.server.publish(5)
    x.server.faults[1] = lambda request: Reply(200, x.server.page(request).body | {"errors": [{}]})
    assert "1 partial errors" in x.poll().notes[0]
    assert x.stored() == x.server.posts


@pytest.mark.parametrize("cap", [100, 1_000])
def test_after_more_than_a_week_away_the_gap_is_reported(x, monkeypatch, cap):
    with monkeypatch.context() as past:
        past.setattr(time, "time", lambda clock=time.time: clock() - 9 * 86_400)
        x.server.publish(150)
        x.poll(posts_per_poll=cap)
    x.server.publish(5, age=3 * 86_400)
    summary = x.poll()
    assert (summary.posts, summary.failed) == (5, {})
    assert "posts are missing" in summary.notes[0]


def test_pages_that_cannot_be_read_are_kept_and_stop_no_later_poll(x):
    x.server.faults[1] = Reply(200, {"data": [{"id": "1", "unknown": "shape"}], "meta": {}})
    with pytest.raises(UserError, match="They are kept in"):
        x.poll()
    (kept,) = (x.root / "live" / "x").glob("*.jsonl")
    assert "shape" in kept.read_text()
    x.server.publish(5)
    assert x.poll().posts == len(x.stored()) == 5


def test_the_token_reaches_x_and_no_log_error_or_file(x, caplog):
    caplog.set_level(logging.DEBUG)
    x.server.publish(150)
    x.server.faults |= dict.fromkeys(range(2, 6), DROP)
    with pytest.raises(TransientError) as failure:
        x.poll()
    assert x.server.requests[0].headers["Authorization"] == f"Bearer {x.token}"
    assert "Making API request" in caplog.text
    assert x.token not in caplog.text + "".join(traceback.format_exception(failure.value))
    assert not any(x.token.encode() in p.read_bytes() for p in x.root.rglob("*") if p.is_file())


@pytest.mark.parametrize("token", ["", "secret\nsecond line"])
def test_a_missing_or_garbled_token_is_explained_without_showing_it(x, monkeypatch, token):
    monkeypatch.setenv("X_BEARER_TOKEN", token)
    with pytest.raises(UserError, match="X_BEARER_TOKEN") as failure:
        x.poll()
    assert "secret" not in str(failure.value)
    assert not x.server.requests
