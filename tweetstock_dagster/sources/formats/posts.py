"""A table's rows as posts, labelled texts, or links from posts to tickers."""

from datetime import UTC, datetime, timedelta

import polars as pl

from tweetstock_dagster.sources.files import limits
from tweetstock_dagster.sources.formats import numbers, tickers
from tweetstock_dagster.sources.formats.exports import plain
from tweetstock_dagster.sources.formats.labels import read_labels
from tweetstock_dagster.sources.formats.languages import read_languages
from tweetstock_dagster.sources.formats.reading import Reading
from tweetstock_dagster.sources.formats.times import TWITTER_EPOCH_MS, parse_times
from tweetstock_dagster.sources.formats.unescape import repair, unescape
from tweetstock_dagster.sources.ledger.staging import Rows

EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)
# X allows an hour. An id from much later than its post's time is not one of X's.
EDIT_WINDOW = timedelta(hours=2)
_TEXT, _TIME, _ID = pl.col("text"), pl.col("created_at"), pl.col("post_id")
_ORIGINAL = pl.col("original_text")
_FIELDS = (
    *("id", "url", "text", "title", "original_text", "original_author"),
    *("author", "language", "is_repost", "reposts", "ticker", "versions"),
)


def read_posts(reading: Reading) -> Rows:
    """Posts where the table has times, and labelled texts where it has labels."""
    rows = reading.values(*_FIELDS).with_columns(
        post_id=_post_id(reading),
        author=_unless_removed(pl.col("author")).str.strip_prefix("@"),
    )
    texts = _cleaned(rows.select(_text(reading)).to_series(), reading)
    rows = rows.with_columns(text=texts, language=read_languages(rows["language"], texts))
    flagged = pl.col("is_repost").str.contains(r"(?i)^(t|true|y|yes|1|1\.0)$").fill_null(False)
    reposts = rows["reposts"].fill_null("0") if reading.format.blank_is_zero else rows["reposts"]
    rows = rows.with_columns(
        is_repost=flagged | _ORIGINAL.is_not_null() | _TEXT.str.starts_with("RT @"),
        reposts=_counts(reposts),
        source_tickers=_tickers(rows["ticker"], reading),
        trusted_id=_is_trusted(reading),
        label=read_labels(reading),
    )
    dated = "time" in reading.fields
    rows = _with_times(rows, reading) if dated else rows
    if dated and rows["versions"].count():
        rows = _under_first_id(rows)
    rows, rejected = reading.set_aside(rows, _fault(dated))
    labels = rows.drop_nulls("label").with_columns(post_id=pl.when("trusted_id").then(_ID))
    return {"posts": rows if dated else rows.clear(), "labels": labels, "rejected": rejected}


def read_links(reading: Reading) -> Rows:
    rows = reading.values("id", "url", "ticker")
    rows = rows.with_columns(post_id=_post_id(reading), ticker=_tickers(rows["ticker"], reading))
    reason = (
        pl.when(_ID.is_null())
        .then(pl.lit("the post's id is missing, or was rounded by a spreadsheet"))
        .when(pl.col("ticker").list.len() == 0)
        .then(pl.lit("no ticker"))
    )
    rows, rejected = reading.set_aside(rows, reason)
    return {"links": rows.explode("ticker"), "rejected": rejected}


def _unless_removed(value: pl.Expr) -> pl.Expr:
    return pl.when(value != "[deleted]", value != "[removed]").then(value)


def _cleaned(texts: pl.Series, reading: Reading) -> pl.Series:
    repaired = repair(texts)
    counts = {
        "Garbled texts that were repaired": repaired.ne_missing(texts).sum(),
        "Texts that came with a character missing (\ufffd)": repaired.str.contains("\ufffd").sum(),
    }
    reading.notes.update({note: int(count) for note, count in counts.items() if count})
    return unescape(repaired)


def _text(reading: Reading) -> pl.Expr:
    text = _unless_removed(_TEXT)
    if "title" in reading.fields:
        text = pl.concat_str(pl.col("title"), text, separator="\n", ignore_nulls=True)
    if "original_text" not in reading.fields:
        return text
    # A retweet's own text is cut short, and its original's is whole.
    author = pl.col("original_author")
    written = (
        pl.when(author.is_null(), _ORIGINAL.is_not_null()).then(text).str.extract(r"^RT @\w+: ", 0)
    )
    named = pl.concat_str(pl.lit("RT @"), author, pl.lit(": "), _ORIGINAL)
    return pl.coalesce(named, written + _ORIGINAL, text)


def _post_id(reading: Reading) -> pl.Expr:
    """Null for an id like 1.36975E+18, unless the post's address still has it."""
    given = pl.col("id").str.strip_prefix("'").str.strip_suffix(".0")
    lost = given.str.contains(r"(?i)^(\d[.,]?\d*e\+\d+|\d\.\d+e\d+|nan|null|none|n/?a)$")
    if prefix := reading.format.id_prefix:
        given = prefix + given.str.strip_prefix(prefix)
    in_address = pl.col("url").str.extract(r"(?:twitter|x)\.com/\w+/status/(\d+)")
    return pl.coalesce(pl.when(~lost).then(given), in_address)


def _is_trusted(reading: Reading) -> pl.Expr:
    """Whether two rows with this id must be one post. Spreadsheets keep only 15 digits."""
    own = _ID.is_not_null() if reading.format.own_ids else _ID.str.contains(r"^\d{15,}$|^at://")
    if "JSON" in reading.table.container:
        return own.fill_null(False)
    rounded = _ID.str.contains(r"^\d{15}0{3,}$")
    if reading.table.container == "xlsx":  # A number cell holds a float.
        number = _ID.cast(pl.Int64, strict=False)
        rounded |= (number > 2**53) & (
            number == number.cast(pl.Float64).cast(pl.Int64, strict=False)
        )
    return (own & ~rounded.fill_null(False)).fill_null(False)


def _under_first_id(rows: pl.DataFrame) -> pl.DataFrame:
    """X gives each edit of a post a new id. Its words were unknown before that id was made."""
    first = pl.col("versions").str.extract(r"\d+", 0)
    edit_id = pl.when(first != _ID).then(_ID.cast(pl.Int64, strict=False))
    edited_at = _time_in(edit_id).dt.truncate("1s").dt.replace_time_zone("UTC")
    is_later = (edited_at - _TIME).is_between(timedelta(0), EDIT_WINDOW)
    return rows.with_columns(
        post_id=pl.coalesce(first, _ID),
        edit_id=edit_id,
        trusted_id=pl.col("trusted_id") | first.is_not_null(),
        created_at=pl.when(is_later).then(edited_at).otherwise(_TIME),
    )


def _time_in(tweet_id: pl.Expr) -> pl.Expr:
    milliseconds = tweet_id.cast(pl.Int64, strict=False) // 2**22 + TWITTER_EPOCH_MS
    return milliseconds.cast(pl.Datetime("ms")).cast(pl.Datetime("us"))


def _tickers(cells: pl.Series, reading: Reading) -> pl.Expr:
    named = pl.lit([reading.options.ticker] if reading.options.ticker else [], pl.List(pl.String))
    if "ticker" not in reading.fields:
        return named
    cell = pl.col("cell").str.normalize("NFKC")
    # `BRK B` is one symbol, and `['AAPL', 'MSFT']` is two.
    joined = cell.str.replace(r"^(\w+) ([AB])$", "$1-$2").str.replace_all(r":\s+", ":")
    words = joined.str.extract_all(r"[^\s,;|\[\]'\"]+")
    symbols = words.list.eval(tickers.in_cell(pl.element()).drop_nulls())
    is_company = cell.str.contains(r"^[A-Z][a-z]+,? ")
    rows = cells.to_frame("cell")
    distinct = rows.unique().with_columns(symbols=pl.when(~is_company).then(symbols))
    found = rows.join(distinct, on="cell", how="left", maintain_order="left")["symbols"]
    return pl.concat_list(pl.lit(found).fill_null([]), named)


def _counts(values: pl.Series) -> pl.Series:
    counts = values.cast(pl.Int64, strict=False)
    if counts.null_count() > values.null_count():
        counts = counts.fill_null(values.to_frame().select(numbers.count(pl.first())).to_series())
    return counts.set(counts < 0, None)


def _with_times(rows: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    stamps, known, near = reading.stamps(), reading.format, None
    if known.zone_from_id:
        near = rows.select(_time_in(_ID)).to_series()
    zone = reading.options.timezone or ("UTC" if known.utc else None)
    if "utc" in plain(reading.fields["time"][0]):
        zone = "UTC"
    order = reading.options.date_order or known.date_order
    times = parse_times(stamps, zone, order, near, reading.files)
    return rows.with_columns(stamp=stamps, created_at=times)


def _fault(dated: bool) -> pl.Expr:
    fault = (
        pl.when(_TEXT.is_null())
        .then(pl.lit("no text"))
        .when(_TEXT.str.len_chars() > limits.TEXT_CHARACTERS)
        .then(pl.lit(f"the text is over the limit of {limits.TEXT_CHARACTERS:,} characters"))
    )
    if not dated:
        return fault.when(pl.col("label").is_null()).then(pl.lit("the label is missing or unknown"))
    tomorrow = datetime.now(UTC) + timedelta(days=1)
    return (
        fault.when(pl.col("stamp").is_null())
        .then(pl.lit("no time"))
        .when(_TIME.is_null())
        .then(pl.lit("the time is unreadable, or lacks its zone"))
        .when(_TIME < EARLIEST)
        .then(pl.lit(f"the time is before {EARLIEST.year}"))
        .when(_TIME.gt(tomorrow))
        .then(pl.lit("the time is in the future"))
    )
