"""Posts that state no view of their own: promotions, options watchlists and bots' alerts."""

from collections.abc import Sequence

import polars as pl

from tweetstock_dagster.settings.features import CleaningSettings

_WORDS = r"(?:[a-z0-9#$%'-]+ ){0,3}"
_SERVICE = (
    r"(?:discord|telegram|chat ?rooms?|(?:trading|alerts?|vip|signals?) (?:room|group|service|team)"
    r"|newsletters?|whatsapp|patreon|alerts|signals|picks|webinar|mentorship|watch ?lists?)"
)
_OFFER = rf"(?:{_SERVICE}|community|group|channel|server|room|chat|course|trial|access)"
_TOPIC = r"#?(?:penny|stocks?|options?|trad(?:e|ing)|daily|crypto)"
_GAINED = r"(?:gained|made|banked|up|doubled|tripled|quadrupled|returned|soared)"
# Each asks the reader to do something, or boasts, so that news of a "free trial" is none.
_PROMOTIONS = (
    rf"\b(?:join|try|get|subscribe to|sign ?up (?:for|to)) (?:our|my) {_WORDS}{_OFFER}\b",
    rf"\bjoin (?:us (?:on|in|at) )?{_WORDS}(?:discord|telegram|whatsapp|chat ?room)\b",
    rf"\b(?:free|vip|premium) (?:{_TOPIC} )*{_SERVICE}\b",
    r"\b(?:start|get|claim|take|try|during) (?:your|my|a|our) (?:free |[0-9]+[ -]day )+trial\b",
    r"\b(?:subscribe|sign ?up|join|register|enroll) (?:here|now|today|free|for free|below)\b",
    rf"\bour {_WORDS}(?:picks?|alerts?|members|subscribers) {_WORDS}{_GAINED}\b",
    r"\bour (?:new|next|huge|newest|latest) (?:[a-z]+ ){0,2}(?:picks?|alerts?)\b",
    r"\blink in (?:my |the |our )?(?:bio|profile)\b",
    r"\b(?:dm|pm|text|message) (?:me|us) (?:for|to)\b",
    r"\b(?:use|with) (?:my |our )?(?:promo|coupon|referral|discount) (?:code|link)\b|\buse code\b",
    r"\bclick (?:here|the link|below)\b",
    r"\b(?:rt|retweet|follow|like) (?:and|&|\+|to) (?:win|enter)\b",
    r"\bget (?:a |[0-9]+ |up to [0-9]+ )?free (?:stocks?|shares?)\b",
    r"\b(?:discord\.gg|discord\.com/invite|t\.me|chat\.whatsapp\.com)/",
)
_PRICE = r"\$?[0-9]*\.?[0-9]+"
_GAP = r"(?s:.){0,60}"


def _trigger(side: str, way: str) -> str:
    """An option to buy if the price passes a level: "150c > 148.5" or "puts under 140"."""
    return rf"(?:[0-9] ?{side[0]}|\b{side}s?)\b[ :]*(?:if )?(?:{way}) ?{_PRICE}"


_CALL, _PUT = _trigger("call", ">|over|above"), _trigger("put", "<|under|below")
_IS = rf"(?: price| zone)?(?: ?[:@=] ?| ){_PRICE}"
_STOP = rf"\b(?:sl|stop(?: ?loss)?|exit){_IS}"
_TARGET = rf"\b(?:tp[0-9]?|take profit){_IS}"
_ALERTS = (
    rf"{_CALL}{_GAP}{_PUT}|{_PUT}{_GAP}{_CALL}",
    r"\boptions? (?:watch ?list|trade ideas|plays for)\b",
    # A person's "long at 150, stop 145" has neither a field for the entry nor both levels.
    rf"\bentry{_IS}{_GAP}(?:{_STOP}|{_TARGET})|{_STOP}{_GAP}{_TARGET}|{_TARGET}{_GAP}{_STOP}",
    rf"\b(?:bto|stc|sto)\b{_GAP}@ ?{_PRICE}",
    r"\b(?:trade|price|volume|options?|sweep|flow|signal|scanner|algo|bot) alerts? ?[:|!-]",
    r"\b(?:new|buy|sell|long|short|entry|exit) (?:signal|alert) ?[:|]",
    r"\b(?:signal|alert|action|side) ?: ?(?:buy|sell|long|short)\b",
    r"\b(?:unusual options? activity|(?:call|put|option) sweeps?) (?:alert|detected)\b",
    r"\b[0-9]+ ?(?:s|sec|m|min)\.? delayed\b|\balert (?:was )?triggered\b",
)


def _says(patterns: Sequence[str]) -> pl.Expr:
    # Word boundaries are ASCII, to keep the regex engine on its fast path.
    pattern = "|".join(patterns).replace(r"\b", r"(?-u:\b)")
    return pl.col("text").str.to_lowercase().str.contains(pattern)


def is_promotion(rules: CleaningSettings) -> pl.Expr:
    return _says(_PROMOTIONS) if rules.exclude_promotions else pl.lit(False)


def is_trade_alert(rules: CleaningSettings) -> pl.Expr:
    return _says(_ALERTS) if rules.exclude_trade_alerts else pl.lit(False)
