from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

PATH = Path(__file__).parents[2] / "examples" / "research.ipynb"


@pytest.fixture
def notebook():
    return nbformat.read(PATH, as_version=4)


def code(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_the_example_is_short_and_has_no_outputs(notebook):
    assert sum(len(cell.source.splitlines()) for cell in code(notebook)) < 40
    assert not any(cell.outputs or cell.execution_count for cell in code(notebook))


@pytest.mark.slow
def test_the_example_runs_in_a_kernel(notebook, tmp_path):
    summary = 'print(lake.compare().select("experiment", "model", "verdict").write_csv())'
    notebook.cells += map(nbformat.v4.new_code_cell, (summary, "lake.today()"))
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in code(notebook) for output in cell.outputs]
    printed = "".join(output.get("text", "") for output in outputs)
    assert "clean_tweets" in printed
    for row in ("(lake),glm,skill", "more-folds,glm,skill", "neighbours,knn,skill"):
        assert row in printed
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    charts = [output.data for output in outputs if output.output_type == "display_data"]
    assert "bullishness and forward_return_1d: signal" in charts[0]["text/plain"]
    assert [chart["text/html"].count("data:image/svg+xml") for chart in charts] == [2, 2, 2]
