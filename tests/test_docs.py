import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

from sk_metaopt import cnn, hyperspectral, plotting, search, wavelet

ROOT = Path(__file__).parents[1]


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if python_blocks(page)
]
GALLERY = sorted(ROOT.glob("examples/gallery/*/plot_*.py"))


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
    pytest.importorskip("sphinx_gallery", reason="needs the docs extra")
    # On a copy, since the gallery writes beside the pages, and skips examples that it finds there.
    docs, site = tmp_path / "docs", tmp_path / "site"
    shutil.copytree(ROOT / "docs", docs, ignore=shutil.ignore_patterns("_build", "gallery"))
    shutil.copytree(ROOT / "examples" / "gallery", tmp_path / "examples" / "gallery")
    run_python("-m", "sphinx", "-W", "--keep-going", "-q", docs, site, folder=tmp_path)
    for example in GALLERY:
        if "cnn" not in example.name or find_spec("skorch"):
            assert (site / "_images" / f"sphx_glr_{example.stem}_001.png").exists()


def test_gallery_uses_every_estimator_and_display():
    estimators = [
        name
        for module in (cnn, hyperspectral, search, wavelet)
        for name in module.__all__
        if isinstance(member := getattr(module, name), type) and issubclass(member, BaseEstimator)
    ]
    code = "".join(example.read_text(encoding="utf-8") for example in GALLERY)
    used = re.findall(r"(\w+)(?:\(|\.from_)", code)
    assert {*estimators, *plotting.__all__} - set(used) == set()
