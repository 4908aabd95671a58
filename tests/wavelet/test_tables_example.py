import runpy
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pandas")
SCRIPT = Path(__file__).parents[2] / "examples" / "wavelet_tables.py"


def test_measures_match_a_worked_case():
    outputs = np.array([0.1, 0.6, 0.2, 0.3, 0.9])
    summary = runpy.run_path(SCRIPT)["summarize"](
        [(np.array([0, 0, 0, 1, 1]), np.c_[1 - outputs, outputs])]
    )
    assert summary["mean RMSE"] == pytest.approx(((0.01 + 0.36 + 0.04 + 0.49 + 0.01) / 5) ** 0.5)
    names = ["accuracy %", "specificity", "sensitivity", "prevalence %", "true positives %"]
    assert [summary[name] for name in names] == pytest.approx([60, 2 / 3, 1 / 2, 40, 20])


def test_prints_both_protocols_for_a_folder_of_csv_files(tmp_path, monkeypatch, capsys):
    rows = [f"{'red' if i % 2 else 'blue'},{i % 2 + i / 99},{'ab'[i % 2]}" for i in range(30)]
    (tmp_path / "toy.csv").write_text("\n".join(["colour,size,label", *rows]))
    options = ["--sets", "toy", "--runs", "1", "--max-evals", "600"]
    monkeypatch.setattr("sys.argv", [str(SCRIPT), str(tmp_path), *options])
    runpy.run_path(SCRIPT, run_name="__main__")
    printed = capsys.readouterr().out
    assert "toy, 2-2-1" in printed
    assert printed.count("trained-on rows") == printed.count("cross-validation") == 2
    accuracies = [float(cell) for cell in printed.splitlines()[-1].split()[1:]]
    assert len(accuracies) == 14
    assert min(accuracies) > 80


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",", ";", "commas"),
        ("size,label\n", "", "column names"),
        ("3.5,", "3.5 cm,", "mixes numbers"),
        ("3.5,b", "3.5,B", "'B': 1"),
    ],
)
def test_a_file_that_would_be_misread_is_refused(tmp_path, old, new, message):
    text = "size,label\n" + "".join(f"{i}.5,{'ab'[i % 2]}\n" for i in range(12))
    (tmp_path / "toy.csv").write_text(text.replace(old, new))
    with pytest.raises(ValueError, match=message):
        runpy.run_path(SCRIPT)["read"](tmp_path / "toy.csv")
