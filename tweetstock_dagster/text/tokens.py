"""Words, for whole columns of text."""

import polars as pl

# Word boundaries are ASCII: the Unicode ones would take the regex engine off its fast path.
_EXCHANGE = r"(?:[A-HJ-Z]|[A-Z]{2}|l|x|v|ax|hk|ns)"
CASHTAG = (
    r"(?-u:\B)\$(?:"
    rf"(?:[A-Za-z][A-Za-z0-9]{{0,11}}|[0-9]{{4,6}})\.{_EXCHANGE}"
    r"|\^[A-Za-z][A-Za-z0-9]{1,9}|[A-Za-z]{2,6}=[XFxf]"
    r"|[A-Za-z]{1,6}(?:[._][ABab]|[-/][AB]|_[Ff]|-USD|-usd)?"
    r")(?-u:\b)"
)
# A repost that was cut short can end in the first letters of a link.
_URL = r"(?i-u:https?:|www\.|pic\.twitter\.com/)\S*|(?-u:\b)h(?:t|tt|tps?)…"
_HANDLE = r"^RT @[A-Za-z0-9_]+:?|(?-u:\B)@[A-Za-z0-9_]+"
_NUMBER = r"[0-9][0-9A-Za-z]*"
_WORD = r"\p{L}[\p{L}\p{M}--[\x{fe0e}\x{fe0f}]]*(?:'\p{L}+)?|\p{Extended_Pictographic}"

# Negations and directions ("not", "up", "below", "off") carry the sentiment, so they stay.
STOP_WORDS = frozenset(
    """
    a an the this that these those some any each every both either such other own same
    i me my mine myself we us our ours ourselves you your yours yourself yourselves
    he him his himself she her hers herself it its itself they them their theirs themselves
    who whom whose which what when where why how there here then than so as if because while
    am is are was were be been being have has had having do does did doing
    will would shall should can could may might must
    i'm i've i'll i'd we're we've we'll we'd you're you've you'll you'd he's she's it's
    they're they've they'll they'd that's there's here's what's who's let's
    and or but also just very too again once further only
    of to in on at by for from with about into onto through during between before after until via
    """.split()  # noqa: SIM905
)


def without_links(text: pl.Expr) -> pl.Expr:
    """The text without URLs, handles and the `RT @handle:` prefix."""
    return text.str.replace_all(f"{_URL}|{_HANDLE}", "")


def strip_entities(text: pl.Expr) -> pl.Expr:
    """The text without URLs, handles and cashtags."""
    return text.str.replace_all(f"{_URL}|{_HANDLE}|{CASHTAG}", " ")


def tokens(text: pl.Expr) -> pl.Expr:
    """Lower-case words and emoji, without URLs, handles, cashtags, numbers and punctuation."""
    words = text.str.replace_all(f"{_URL}|{_HANDLE}|{CASHTAG}|{_NUMBER}", " ")
    return words.str.to_lowercase().str.replace_all("’", "'", literal=True).str.extract_all(_WORD)
