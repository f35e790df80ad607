"""How often each ticker of a text gets its own side.

python -m benchmarks.attribution [DATA_DIR]
"""

import re
import sys
import zlib
from pathlib import Path

import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.timing import print_markdown
from tweetstock_dagster.sentiment.attribution.tickers import score_tickers
from tweetstock_dagster.sentiment.daily import call
from tweetstock_dagster.sentiment.lexicons import shipped_scorer
from tweetstock_dagster.sentiment.scoring import score_texts

HELD_OUT_PHRASINGS = Path(__file__).with_name("phrasings.txt")
_DECISION = re.compile(r"""["'](.+?)["']\s*:\s*["'](positive|negative|neutral)["']""")
_SIDES = {"positive": 1, "negative": -1, "neutral": 0}


def scored(texts: pl.Series) -> pl.DataFrame:
    """Each ticker's own `sswn`, beside its `text` and the `whole` text's score."""
    sswn = shipped_scorer("sswn")
    own = score_tickers(texts, sswn, {})
    whole = score_texts(texts, sswn)["sswn"]
    return own.with_columns(text=texts.gather(own["row"]), whole=whole.gather(own["row"]))


def phrasings(path: Path) -> pl.DataFrame:
    """The scored tickers of a file of phrasings, with their `kind` and `label`."""
    kind, rows = "", []
    for line in path.read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif line and not line.startswith("# "):
            rows.append((kind, line.replace("\\n", "\n")))
    kinds, texts = pl.DataFrame(rows, ["kind", "text"], orient="row")
    found = scored(texts)
    label = pl.col("ticker").str.head(2).replace_strict({"UP": 1, "DN": -1, "NO": 0})
    return found.with_columns(kind=kinds.gather(found["row"]), label=label)


def sentfin(path: Path, held_out: bool) -> pl.DataFrame:
    """The scored companies of half of SEntFiN, each written as a cashtag, with their `label`."""
    texts: list[str] = []
    labels = []
    for title, decisions in pl.read_csv(path, columns=["Title", "Decisions"]).rows():
        if zlib.crc32(f"0:{title}".encode()) % 2 != held_out:
            continue
        longest_first = sorted(_DECISION.findall(decisions), key=lambda pair: -len(pair[0]))
        for number, (name, side) in enumerate(longest_first):
            ticker = "ZZ" + chr(ord("A") + number)
            title = re.sub(rf"(?<![\w$]){re.escape(name)}(?!\w)", f"${ticker}", title)
            labels.append((len(texts), ticker, _SIDES[side]))
        texts.append(title)
    known = pl.DataFrame(labels, {"row": pl.UInt32, "ticker": str, "label": int}, orient="row")
    return scored(pl.Series(texts)).join(known, on=["row", "ticker"], maintain_order="left")


def news(path: Path) -> None:
    label, rows = pl.col("label"), []
    for half, held_out in (("Development", False), ("Held out", True)):
        found = sentfin(path, held_out).filter(label != 0)
        for name, some in (
            ("good for one, bad for another", found.filter(label.n_unique().over("row") > 1)),
            ("all", found),
        ):
            aucs = (f"{roc_auc_score(some['label'], some[s]):.3f}" for s in ("whole", "sswn"))
            rows.append([f"{half}: {name}", f"{len(some):,}", *aucs])
    print_markdown(["AUC on SEntFiN", "Companies", "The whole text's score", "Its own"], rows)


def traders(path: Path) -> None:
    found = phrasings(path)
    right = [(call(score) == pl.col("label")).mean() for score in ("whole", "sswn")]
    kinds = found.group_by("kind", maintain_order=True).agg(pl.len(), *right)
    rows = [*kinds.rows(), ("all", *found.select(pl.len(), *right).row(0))]
    print_markdown(
        ["On the right side", "Tickers", "The whole text's score", "Its own"],
        ([kind, str(count), f"{whole:.0%}", f"{own:.0%}"] for kind, count, whole, own in rows),
    )


def main(shared: str = "../shared") -> None:
    news(Path(shared) / "data/labelled/sentfin.csv")
    traders(HELD_OUT_PHRASINGS)


if __name__ == "__main__":
    main(*sys.argv[1:])
