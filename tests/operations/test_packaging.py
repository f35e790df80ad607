import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

from tweetstock_dagster.lake.store import Lake

ROOT = Path(__file__).parents[2]


def wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, ROOT], check=True
    )
    return next(folder.glob("*.whl"))


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_demo_from_another_folder(source, tmp_path):
    target = tmp_path / "site"
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        target,
    ]
    subprocess.run([sys.executable, "-m", "pip", *install, source(tmp_path)], check=True)
    # Without `site`, the libraries are there but the editable checkout is not.
    path = os.pathsep.join([str(target), *site.getsitepackages()])
    done = subprocess.run(
        [sys.executable, "-S", target / "bin" / "tweetstock", "demo"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "synthetic" in done.stdout
    assert all(line.startswith("[synthetic]") for line in done.stderr.splitlines())
    demo = Lake.open(tmp_path / "demo_lake")
    assert demo.read("evaluations")["verdict"].to_list().count("skill") >= 8
    assert (demo.root / "report.html").exists()
    assert not (tmp_path / "lake").exists()
