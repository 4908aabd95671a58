import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if python_blocks(page)
]


def run_python(*arguments, folder):
    run = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path):
    code = "\n".join(python_blocks(page))
    if "SwarmArchitectureSearchCNN" in code and not find_spec("skorch"):
        pytest.skip("needs the cnn extra")
    # With -c, as in a notebook, a worker process has no script to import.
    run_python("-c", code, folder=tmp_path)


def test_main_job_finds_a_good_model(tmp_path):
    output = run_python(ROOT / "examples" / "tune_digits.py", folder=tmp_path)
    assert float(re.search(r"Test accuracy: ([\d.]+)", output)[1]) > 0.975


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.ipynb")), ids=lambda path: path.name)
def test_notebook_runs_and_draws(path, tmp_path, monkeypatch):
    nbclient = pytest.importorskip("nbclient", reason="needs the docs extra")
    import nbformat

    monkeypatch.delenv("MPLBACKEND")
    notebook = nbformat.read(path, as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_manual_builds_without_warnings(tmp_path):
    pytest.importorskip("myst_parser", reason="needs the docs extra")
    run_python("-m", "sphinx", "-W", "--keep-going", "-q", ROOT / "docs", tmp_path, folder=tmp_path)
