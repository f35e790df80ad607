from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.sources.ledger import landing
from tweetstock_dagster.sources.ledger.ingest import ingest
from tweetstock_dagster.sources.ledger.undo import undo
from tweetstock_dagster.sources.options import Options

PRICES = "Date,Close\n2021-03-10,201.50\n2021-03-11,203.97\n"


def impatient(lake):
    return lake.override({"operations": {"landing_quiet_seconds": 0}})


def test_files_that_are_still_being_written_wait(lake):
    for name in ("AAPL.csv", "MSFT.csv.part", ".hidden.csv"):
        (lake.root / "landing" / name).write_text(PRICES)
    assert landing.arrivals(lake.override({"operations": {"landing_quiet_seconds": 3600}})) == []
    assert [path.name for path in landing.arrivals(impatient(lake))] == ["AAPL.csv"]


def test_a_file_is_taken_once_and_left_in_place_even_if_it_is_bad(lake):
    (lake.root / "landing" / "AAPL.csv").write_text(PRICES)
    (lake.root / "landing" / "bad.csv").write_text("a,b\n1,2\n")
    assert len(landing.take_in(impatient(lake)).failed) == 1
    assert landing.arrivals(impatient(lake)) == []
    assert len(list((lake.root / "landing").iterdir())) == 2


def test_a_writer_that_paused_mid_row_leaves_no_cut_value_and_an_overwrite_loses_nothing(lake):
    path = lake.root / "landing" / "AAPL.csv"
    for content in (
        PRICES[:-4],
        PRICES,
        "Date,Close\n2021-03-12,200.62\n2021-03-15,205.00\n2021-03-16,203.14\n",
    ):
        path.write_text(content)
        landing.take_in(impatient(lake))
    build(lake, stages=["prices"])
    assert lake.read("prices")["close"].to_list() == [201.5, 203.97, 200.62, 205, 203.14]


def test_a_file_that_grows_keeps_the_reading_that_needed_an_option(lake):
    path = lake.root / "landing" / "AAPL.csv"
    path.write_text("Date,Close\n03/04/2021,5\n")
    landing.take_in(impatient(lake))
    ingest(lake, [path], Options(date_order="mdy"))
    path.write_text(path.read_text() + "03/05/2021,6\n")
    assert landing.take_in(impatient(lake)).failed
    assert lake.read("ingested_files")["prices"].to_list() == [1]


def test_landed_files_are_still_known_once_the_lake_has_moved(lake, tmp_path):
    (lake.root / "landing" / "AAPL.csv").write_text(PRICES[:-4])
    (lake.root / "landing" / "README.md").write_text("Drop files here.")
    assert not landing.take_in(impatient(lake)).failed
    moved = Lake.open(lake.root.rename(tmp_path / "moved"))
    (path := moved.root / "landing" / "AAPL.csv").write_text(PRICES)
    landing.take_in(impatient(moved))
    assert moved.read("ingested_files")["file"].to_list() == ["landing/AAPL.csv"]
    for name in (path, tmp_path, "landing/AAPL.csv"):
        ingest(moved, [path])
        assert undo(moved, [name]) == ["landing/AAPL.csv"]
