import os
import site
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.test_imports import imports
from tweetstock_dagster.lake.store import Lake

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIRED = [Requirement(line) for line in PROJECT["dependencies"]]


def test_the_dependencies_are_what_the_code_imports():
    modules = {name[0] for _, _, name in imports()} - sys.stdlib_module_names
    providers = packages_distributions()
    imported = {canonicalize_name(d) for module in modules for d in providers.get(module, ())}
    declared = {canonicalize_name(requirement.name) for requirement in REQUIRED}
    assert imported - declared <= {"tweetstock", "dask", "distributed", "dagster-postgres"}
    assert declared - imported <= {"dagster-webserver"}  # It is started, not imported.


def test_each_dependency_has_a_lower_bound_and_one_pin_within_it():
    pins = [Requirement(line) for line in (ROOT / "constraints.txt").read_text().splitlines()]
    pinned = {canonicalize_name(pin.name): str(pin.specifier).lstrip("=") for pin in pins}
    assert len(pinned) == len(pins)
    for requirement in REQUIRED:
        assert "0" not in requirement.specifier, requirement
        assert pinned[canonicalize_name(requirement.name)] in requirement.specifier, requirement


def installed(source, target):
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, source], check=True)
    return target


@pytest.mark.slow
def test_an_install_from_git_has_the_command_and_every_committed_file(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    target = installed(f"git+{ROOT.as_uri()}", tmp_path / "site")
    listing = ["git", "ls-tree", "-r", "--name-only", "HEAD", "tweetstock_dagster", "dbt_like_sql"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    assert len(names) > 100
    assert [name for name in ("bin/tweetstock", *names) if not (target / name).exists()] == []


@pytest.mark.slow
def test_an_installed_wheel_runs_the_demo_from_another_folder(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT]
    subprocess.run(build, check=True)
    target = installed(next(tmp_path.glob("*.whl")), tmp_path / "site")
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
