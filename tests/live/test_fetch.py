"""Downloads, from a loopback server in place of the real hosts."""

import hashlib
import io
import os
import tarfile

import pytest

from tests.live.server import DROP, Reply, serving
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.sources.live import fetch

RAW = {"LICENSE": b"MIT", "price/raw/AAPL.csv": b"Date,Close", "tweet/raw/AAPL/2014-01-01": b"{}"}
OTHERS = {"README.md": b"", "price/preprocessed/AAPL.txt": b"1", "tweet/preprocessed/AAPL/x": b"2"}


def archive(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(f"stocknet-dataset-330708b/{name}")
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return content.getvalue()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture
def small_stocknet(monkeypatch):
    hashes = {name: hashlib.sha256(data).hexdigest() for name, data in RAW.items()}
    monkeypatch.setattr(fetch, "STOCKNET_DIGEST", fetch.listing_digest(hashes))


def test_stocknet_keeps_only_the_raw_files_and_is_fetched_once(tmp_path, small_stocknet):
    asked = []
    with serving(lambda r: asked.append(r.path) or Reply(200, archive(OTHERS | RAW))) as url:
        path = fetch.stocknet(tmp_path, url)
        assert fetch.stocknet(tmp_path, url) == path
    assert asked == [f"/{fetch.STOCKNET_ARCHIVE}"]
    assert files_in(tmp_path) == [path]
    with tarfile.open(path) as tar:
        assert {m.name.partition("/")[2]: tar.extractfile(m).read() for m in tar} == RAW


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(200, archive(RAW | {"LICENSE": b"changed"})), "checksum"),
        (Reply(200, archive(RAW)[:90]), "damaged|checksum"),
        (Reply(200, b"<html>Sign in to this network</html>"), "damaged"),
        (Reply(200, b"cut short", {"Content-Length": 900}), "Could not download"),
        (Reply(404), "404"),
        (DROP, "Could not download"),
    ],
)
def test_a_bad_download_leaves_nothing(tmp_path, small_stocknet, reply, cause):
    with serving(lambda request: reply) as url, pytest.raises(UserError, match=cause):
        fetch.stocknet(tmp_path, url)
    assert files_in(tmp_path) == []


def test_the_corpora_come_together_or_not_at_all(tmp_path, monkeypatch):
    content = {name: name.encode() for name in fetch.NLTK_MD5}
    sums = {name: hashlib.md5(data).hexdigest() for name, data in content.items()}
    monkeypatch.setattr(fetch, "NLTK_MD5", sums)
    with serving(lambda request: Reply(200, content[request.path.rpartition("/")[2]])) as url:
        content["wordnet.zip"] = b"changed"
        with pytest.raises(UserError, match=r"wordnet\.zip has the checksum"):
            fetch.nltk(tmp_path, url)
        assert files_in(tmp_path) == []
        content["wordnet.zip"] = b"wordnet.zip"
        corpora = fetch.nltk(tmp_path, url) / "corpora"
    assert corpora == tmp_path / "nltk_data" / "corpora"
    assert {path.name: path.read_bytes() for path in files_in(corpora)} == content
    assert {path.stat().st_mode & 0o777 for path in files_in(corpora)} == {0o644}


@pytest.mark.parametrize(
    ("served", "error"),
    [(b"vectors", None), (b"altered", "checksum"), (None, "Could not download")],
)
def test_glove_comes_through_the_hub_client(lake, tweetstock, tmp_path, served, error):
    def hub(request):
        pinned = f"/stanfordnlp/glove/resolve/{fetch.GLOVE_REVISION}/glove.twitter.27B.zip"
        if request.path != pinned or served is None:
            return Reply(404)
        etag = hashlib.sha256(b"vectors").hexdigest()
        return Reply(200, served, {"X-Repo-Commit": fetch.GLOVE_REVISION, "X-Linked-ETag": etag})

    with serving(hub) as url:
        environment = {name: os.environ[name] for name in os.environ if not name.startswith("HF_")}
        environment |= {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path / "hub")}
        done = tweetstock("fetch", "glove", "--mirror", url, env=environment, status=bool(error))
    path = lake.root / "downloads" / "glove.twitter.27B.zip"
    assert files_in(path.parent) == ([] if error else [path])
    assert done.stdout == ("" if error else f"{path}\n")
    assert (error or "Next: tweetstock run") in done.stderr


@pytest.mark.slow
def test_the_real_stocknet_matches_its_pin_and_is_ready_to_ingest(shared, lake, tweetstock):
    content = (shared / "data" / "stocknet-dataset.tar.xz").read_bytes()
    with serving(lambda request: Reply(200, content)) as url:
        done = tweetstock("fetch", "stocknet", "--mirror", url)
    path = done.stdout.strip()
    assert f"Next: tweetstock ingest {path}" in done.stderr
    ingested = tweetstock("ingest", path)
    assert "96,826 new" in ingested.stdout + ingested.stderr
