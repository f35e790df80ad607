"""The manual's commands, queries and links work, and its reference pages are current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from docs import generate
from tests.commands import in_a_process
from tweetstock_dagster.engine.execute import build
from tweetstock_dagster.lake.warehouse import publish

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data_lake" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def test_the_reference_pages_are_current():
    for name, text in generate.pages().items():
        assert (ROOT / "docs" / name).read_text() == text, "Run `make docs`."


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w-]", "", h.replace(" ", "-")) for h in headings]


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_every_settings_example_is_valid(lake):
    examples = [example for page in PAGES for example in blocks(page, "toml")]
    assert len(examples) > 3
    for example in examples:
        (lake.root / "tweetstock.toml").write_text(example)
        lake.open(lake.root)


def test_the_worked_queries_and_the_example_model_give_rows(small_lake):
    (model,) = blocks(ROOT / "docs" / "extending.md", "jinja")
    (small_lake.root / "dbt_like_sql").mkdir()
    (small_lake.root / "dbt_like_sql" / "mood_swings.sql").write_text(model)
    build(small_lake, "features")
    queries = blocks(ROOT / "docs" / "queries.md", "sql")
    assert len(queries) == 10
    with duckdb.connect(publish(small_lake), read_only=True) as connection:
        for query in [*queries, "select swing from mood_swings where swing > 0"]:
            assert connection.execute(query).fetchall(), query


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    in_a_process("demo", cwd=folder)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "sh") or blocks(p, "python")], ids=lambda p: p.name
)
def test_the_commands_run_on_the_demo_lake(page, demo_folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "TWEETSTOCK_LAKE": str(demo_folder / "demo_lake")}
    for language, shell in (("sh", ["bash", "-ec"]), ("python", [sys.executable, "-c"])):
        for code in blocks(page, language):
            done = subprocess.run(
                [*shell, code], cwd=demo_folder, env=env, capture_output=True, text=True
            )
            assert done.returncode == 0, f"{code}\n{done.stderr}"
