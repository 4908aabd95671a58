import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

PAPERS = Path(__file__).parents[2] / "examples" / "papers"


def test_the_obl_mo_sho_script_finds_the_slips_in_the_printed_tables(tmp_path):
    options = ["--only", "arithmetic", "shifted", "--runs", "1", "--format", "csv", "--no-figures"]
    command = [
        sys.executable,
        PAPERS / "obl_mo_sho.py",
        *options,
        "--n-jobs",
        "1",
        "--out",
        tmp_path,
    ]
    subprocess.run(command, check=True, capture_output=True)

    def read(name):
        return pd.read_csv(tmp_path / f"{name}.csv", index_col=0)

    assert read("table5-differing-rows").index.unique().tolist() == [9, 11, 13, 21]
    recomputed = read("table6-beside-paper")["recomputed"]
    # SCA's ranks add up to 123 and OBL-MO-SHO's to 41; the standard error is 0.5.
    assert recomputed["z of SCA"] == pytest.approx((41 - 123) / 28 / 0.5)
    assert read("shifted-overview")["evaluations"].tolist() == [10_020] * 4
