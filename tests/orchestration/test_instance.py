"""The lake's instance: its settings, its databases, and the way that events are stored in it."""

import shutil
import sqlite3
from contextlib import closing, contextmanager

import dagster as dg
import pytest
import yaml

from tests.postgres import postgres  # noqa: F401
from tweetstock_dagster.errors import UserError
from tweetstock_dagster.lake import dagster_home
from tweetstock_dagster.lake.store import Lake
from tweetstock_dagster.orchestration import internals, runner
from tweetstock_dagster.orchestration.instance import open_instance

KEY = dg.AssetKey("table")
CHECK = dg.AssetCheckSpec("positive", asset=KEY)


def events(run_id):
    step = internals.RunStep(run_id, "job", "step")

    def made(day, version):
        tags = internals.provenance("code", version, {"input": "1"})
        tags |= internals.dimension_tags(date=day, ticker="A")
        return dg.AssetMaterialization(KEY, partition=f"{day}|A", tags=tags)

    return [
        *(step.planned("table", f"{day}|A") for day in "123"),
        step.materialized(made("1", "old")),
        step.materialized(made("2", "two")),
        internals.RunStep().materialized(made("1", "new")),
        step.checked(CHECK, "1 row.", None),
    ]


def seen(instance, run_id):
    storage, kind = instance.event_log_storage, dg.DagsterEventType.ASSET_MATERIALIZATION
    (record,) = instance.get_asset_records([KEY])
    latest = record.asset_entry.last_materialization_record
    return {
        "log": [
            (e.dagster_event_type, e.dagster_event.partition) for e in instance.all_logs(run_id)
        ],
        "latest": (record.asset_entry.last_run_id, latest.event_log_entry.tags),
        "id": latest.storage_id == instance.fetch_materializations(KEY, 1).records[0].storage_id,
        "versions": storage.get_latest_tags_by_partition(KEY, kind, ["dagster/data_version"]),
        "tags": sorted(map(sorted, instance.get_event_tags_for_asset(KEY))),
        "attempts": internals.read_shown(instance, {"table": True})["table"].attempts,
        "checks": internals.read_checks(instance, [CHECK.key]),
    }


@contextmanager
def stock(home, settings=""):
    home.mkdir()
    (home / "dagster.yaml").write_text(f"telemetry: {{enabled: false}}\n{settings}")
    with dg.DagsterInstance.from_config(str(home)) as instance:
        yield instance


@pytest.mark.parametrize("storage", [None, pytest.param("postgres", marks=pytest.mark.slow)])
def test_events_stored_together_are_as_dagster_stores_them(tmp_path, storage, request):
    run_id = dg.DagsterRun("job").run_id
    settings = request.getfixturevalue(storage) if storage else ""
    with stock(tmp_path / "theirs") as theirs, stock(tmp_path / "ours", settings) as ours:
        for event in events(run_id):
            theirs.handle_new_event(event)
        internals.store(ours, events(run_id))
        assert seen(ours, run_id) == seen(theirs, run_id)
        assert seen(ours, run_id)["attempts"] == {"3|A": run_id}


@pytest.mark.parametrize("storage", [None, pytest.param("postgres", marks=pytest.mark.slow)])
def test_events_stored_alike_are_as_dagster_stores_them(tmp_path, storage, request):
    step = internals.RunStep(dg.DagsterRun("job").run_id, "job", "step")
    variants = [
        internals.Variant(
            f'{n}|"É',
            internals.provenance("code", f"v{n}", {})
            | internals.dimension_tags(date=f"{n}", ticker='"É'),
            {"rows": n},
        )
        for n in range(3)
    ]
    made = [
        step.materialized(dg.AssetMaterialization(KEY, None, {**counts, "all": 9}, key, tags))
        for key, tags, counts in variants
    ]
    planned = [step.planned("table", key) for key in "abc"]
    settings = request.getfixturevalue(storage) if storage else ""
    with stock(tmp_path / "theirs") as theirs, stock(tmp_path / "ours", settings) as ours:
        for event in (*made, *planned):
            theirs.handle_new_event(event)
        internals.store_alike(ours, made[-1], variants[:-1])
        internals.store(ours, made[-1:])
        internals.store_alike(ours, planned[-1], list(map(internals.Variant, "ab")))
        internals.store(ours, planned[-1:])
        found = [
            seen(instance, step.run_id)
            | {
                "log": [
                    r.asset_materialization for r in instance.fetch_materializations(KEY, 9).records
                ]
            }
            for instance in (ours, theirs)
        ]
    assert found[0] == found[1]


def test_a_deleted_instance_is_made_again_as_it_was(lake):
    before = (lake.root / "dagster" / "dagster.yaml").read_text()
    shutil.rmtree(lake.root / "dagster")
    with open_instance(lake) as instance:
        assert isinstance(instance, internals.LakeInstance)
        assert not instance.telemetry_enabled
    assert (lake.root / "dagster" / "dagster.yaml").read_text() == before


@pytest.mark.parametrize(
    "own",
    [
        "",
        "# Mine.\ntelemetry:\n  enabled: true  # on purpose",
        "run_queue:\n  max_concurrent_runs: 2\n",
        '"nux": {enabled: true}\n',
    ],
)
def test_an_earlier_instance_gets_the_new_defaults_and_keeps_its_own_lines(lake, own):
    path = lake.root / "dagster" / "dagster.yaml"
    path.write_text(own)
    Lake.open(lake.root)
    text = path.read_text()
    assert text.startswith(own)
    assert yaml.safe_load(text).items() >= (yaml.safe_load(own) or {}).items()
    with open_instance(lake) as instance:
        assert isinstance(instance, internals.LakeInstance)
        assert instance.telemetry_enabled == ("on purpose" in own)
    assert path.read_text() == text


@pytest.mark.parametrize(
    "content", [b"telemetry: [", b"telemetri:\n  enabled: false\n", b"\xff\xfe"]
)
def test_a_mistake_in_the_instances_settings_gets_a_sentence(lake, content):
    (lake.root / "dagster" / "dagster.yaml").write_bytes(content)
    with pytest.raises(UserError, match=r"Fix .*dagster\.yaml, or delete it"):
        runner.run(Lake.open(lake.root), stages=["prices"])


@pytest.mark.parametrize("share", [0, 0.001, 0.5])
def test_truncated_databases_are_made_again(staged, share):
    runner.run(staged, stages=["prices"])
    assert dagster_home.damaged(staged.root) == []
    paths = sorted((staged.root / "dagster").rglob("*.db"))
    for path in paths:
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert dagster_home.damaged(staged.root) == (paths if share else [])

    assert runner.run(staged, stages=["raw_tweets"]) == ["raw_tweets"]
    with open_instance(staged) as instance:
        assert instance.get_runs()[0].is_success
        assert instance.get_materialized_partitions(dg.AssetKey("prices")) == set("ABC")


def test_damage_inside_a_database_gets_a_sentence(staged):
    runner.run(staged, stages=["prices"])
    path = staged.root / "dagster" / "history" / "runs" / "index.db"
    with closing(sqlite3.connect(path)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'asset_keys'"
        ((page,),), ((size,),) = connection.execute(query), connection.execute("PRAGMA page_size")
    with path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    with pytest.raises(UserError, match=r"index\.db is damaged.*verify --repair"):
        runner.run(staged, stages=["prices"])
    dagster_home.set_aside(staged.root, path)
    assert runner.run(staged, stages=["prices"]) == []
