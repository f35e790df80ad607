"""Public resources, each pinned to a commit, checked, and saved whole or not at all."""

import hashlib
import io
import shutil
import tarfile
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import requests

from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake.files import replacing

GITHUB = "https://github.com"
TIMEOUT_SECONDS = 60

STOCKNET_ARCHIVE = "yumoxu/stocknet-dataset/archive/330708b5ddc359961078bef469f43f48992fd6e4.tar.gz"
# The `preprocessed` folders repeat the raw data in another form, and must not be ingested.
STOCKNET_KEPT = ("tweet/raw/", "price/raw/", "LICENSE")
# Of the kept files' contents, because GitHub does not promise the same archive twice.
STOCKNET_DIGEST = "334e853bf510edb0846ed767bfddde3c1151f19e141af866d9981e59bc1054a9"

NLTK_CORPORA = "nltk/nltk_data/raw/005569f5d91002697c5dfd5bced624209af0b3bb/packages/corpora"
# From NLTK's index.xml at that commit.
NLTK_MD5 = {
    "sentiwordnet.zip": "5043f00829b7db4dd5f21507e092b76a",
    "stopwords.zip": "8726a900bca7083674536e2593686361",
    "wordnet.zip": "b3f38606f626e54c6f060548546f71f0",
}

GLOVE_REPOSITORY, GLOVE_FILE = "stanfordnlp/glove", "glove.twitter.27B.zip"
GLOVE_REVISION = "1db2080b2d94def6e5b0386a523102f9d8849e9d"


def stocknet(downloads: Path, mirror: str | None = None) -> Path:
    """StockNet's raw posts and prices with their licence, as one archive for `ingest`."""
    path = downloads / "stocknet-dataset.tar.gz"
    if not path.exists():
        with replacing(path) as aside, tempfile.TemporaryDirectory(dir=downloads) as scratch:
            archive = Path(scratch, "archive")
            _download(mirror, STOCKNET_ARCHIVE, archive)
            _check("StockNet", _keep_raw_files(archive, aside), STOCKNET_DIGEST)
    return path


def _keep_raw_files(archive: Path, target: Path) -> str:
    """Copies the wanted members, and returns the digest of their names and contents."""
    hashes = {}
    try:
        with (
            tarfile.open(archive, "r|*") as source,
            tarfile.open(target, "w:gz", compresslevel=1) as kept,
        ):
            for member in source:
                name = member.name.partition("/")[2]
                if member.isfile() and name.startswith(STOCKNET_KEPT):
                    content = source.extractfile(member).read()  # type: ignore[union-attr]
                    hashes[name] = hashlib.sha256(content).hexdigest()
                    copy = tarfile.TarInfo(f"stocknet-dataset/{name}")
                    copy.size = len(content)
                    kept.addfile(copy, io.BytesIO(content))
    except tarfile.TarError as error:
        raise UserError(f"StockNet's archive came damaged ({error}). Fetch it again.") from None
    return listing_digest(hashes)


def listing_digest(hashes: Mapping[str, str]) -> str:
    """The SHA-256 of what `sha256sum` prints for these files, in order of name."""
    listing = "".join(f"{hashes[name]}  {name}\n" for name in sorted(hashes))
    return hashlib.sha256(listing.encode()).hexdigest()


def nltk(downloads: Path, mirror: str | None = None) -> Path:
    """The corpora that the lexicon is built from, in a folder for `$NLTK_DATA`."""
    corpora = downloads / "nltk_data" / "corpora"
    with ExitStack() as together:
        for name, expected in NLTK_MD5.items():
            if not (corpora / name).exists():
                aside = together.enter_context(replacing(corpora / name))
                _download(mirror, f"{NLTK_CORPORA}/{name}", aside)
                _check(name, _digest(aside, "md5"), expected)
                aside.chmod(0o644)  # NLTK refuses what the group may write.
    for folder in (corpora, corpora.parent):
        folder.chmod(0o755)
    return corpora.parent


def glove(downloads: Path, mirror: str | None = None) -> Path:
    """GloVe-Twitter, checked against the SHA-256 that the hub records for the pinned revision."""
    import huggingface_hub as hub

    path, partial = downloads / GLOVE_FILE, downloads / ".glove"
    if path.exists():
        return path
    pin: dict[str, Any] = {"revision": GLOVE_REVISION, "endpoint": mirror and mirror.rstrip("/")}
    try:
        url = hub.hf_hub_url(GLOVE_REPOSITORY, GLOVE_FILE, **pin)
        expected = hub.get_hf_file_metadata(url, token=False).etag
        hub.hf_hub_download(GLOVE_REPOSITORY, GLOVE_FILE, local_dir=partial, token=False, **pin)
    except Exception as error:  # The hub's errors share no base class with its HTTP client's.
        raise _not_downloaded(f"{GLOVE_REPOSITORY}/{GLOVE_FILE}", error) from None
    try:
        _check(GLOVE_FILE, _digest(partial / GLOVE_FILE, "sha256"), expected)
        (partial / GLOVE_FILE).replace(path)
    finally:
        shutil.rmtree(partial)
    return path


def _download(mirror: str | None, route: str, target: Path) -> None:
    url = f"{(mirror or GITHUB).rstrip('/')}/{route}"
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as response:
            response.raise_for_status()
            with target.open("wb") as file:
                file.writelines(response.iter_content(1 << 20))
    except requests.RequestException as error:
        raise _not_downloaded(url, error) from None


def _not_downloaded(what: str, error: Exception) -> UserError:
    first: BaseException = error  # The HTTP clients wrap it in pages of their own detail.
    while earlier := first.__cause__ or first.__context__:
        first = earlier
    cause = " ".join(str(first).split()).rstrip(".") or type(first).__name__
    return UserError(f"Could not download {what}: {cause}. Try again, or name a --mirror.")


def _digest(path: Path, algorithm: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def _check(name: str, found: str, expected: str | None) -> None:
    if found != expected:
        raise UserError(
            f"The download of {name} has the checksum {found}, not {expected}, and was discarded. "
            "Try again, or name a --mirror."
        )
