"""Tables as Markdown, LaTeX or CSV, in which names stay text."""

import csv
import io
import os
import re
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from sk_metaopt._extras import require

_FORMAT_OF_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv"}
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row these would be read as options of the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)


def export_table(
    table: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    format: str | None = None,
    digits: int = 4,
) -> str:
    r"""Write a table as Markdown, LaTeX or CSV, with its names escaped.

    Parameters
    ----------
    table : DataFrame or Series
        Its index becomes the first columns, unless it is only a row count.
    path : path, optional
        A file to write, in UTF-8.
    format : {"markdown", "latex", "csv"}, optional
        By default that of the suffix of `path` (.md, .tex, .csv), or Markdown without a path.
        LaTeX needs the booktabs package. CSV puts an apostrophe before text that a spreadsheet
        would run as a formula.
    digits : int, default=4
        Significant digits in Markdown and LaTeX. CSV keeps them all.

    Returns
    -------
    str
        The table's text.

    Examples
    --------
    >>> import pandas as pd
    >>> from sk_metaopt.stats import export_table
    >>> table = pd.DataFrame({"my_pso": [0.123456]}, index=pd.Index(["F1"], name="problem"))
    >>> print(export_table(table), end="")
    | problem | my\_pso |
    | :-- | --: |
    | F1 | 0.1235 |
    """
    if format is None:
        suffix = ".md" if path is None else Path(path).suffix.lower()
        if suffix not in _FORMAT_OF_SUFFIX:
            raise ValueError(f"'{path}' must end in .md, .tex or .csv, unless format= is given.")
        format = _FORMAT_OF_SUFFIX[suffix]
    if format not in _FORMAT_OF_SUFFIX.values():
        raise ValueError(f"format must be 'markdown', 'latex' or 'csv', not {format!r}.")
    rows = _rows(table)
    if format == "csv":
        text = _csv(rows)
    else:
        text = (_latex if format == "latex" else _markdown)(rows, digits)
    if path is not None:
        Path(path).expanduser().write_text(text, encoding="utf-8", newline="")
    return text


def _rows(table: Any) -> list[list]:
    """Return the header and the rows, with empty text for missing cells."""
    pandas = require("pandas", "benchmarks")
    frame = pandas.DataFrame(table)
    header = [" ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in frame.columns]
    columns = [column for _, column in frame.items()]
    index = frame.index
    if any(index.names) or not pandas.api.types.is_integer_dtype(index):
        header = [str(name or "") for name in index.names] + header
        columns = [index.get_level_values(level) for level in range(index.nlevels)] + columns
    body = zip(*columns, strict=True)
    return [header, *(["" if pandas.isna(c) is True else c for c in row] for row in body)]


def _is_number(cell: Any) -> bool:
    return isinstance(cell, Real) and not isinstance(cell, bool)


def _number(cell: Any, digits: int) -> str:
    return str(cell) if isinstance(cell, Integral) else f"{cell:.{digits}g}"


def _numeric_columns(rows: list[list]) -> list[bool]:
    return [any(map(_is_number, column)) for column in zip(*rows, strict=True)]


def _one_line(cell: Any) -> str:
    return " ".join(str(cell).split())


def _markdown(rows: list[list], digits: int) -> str:
    def text(cell: Any) -> str:
        if _is_number(cell):
            return _number(cell, digits)
        return re.sub(r"([\\`*_{}\[\]<>|&$~])", r"\\\1", _one_line(cell))

    lines = [[text(cell) for cell in row] for row in rows]
    lines.insert(1, ["--:" if numeric else ":--" for numeric in _numeric_columns(rows)])
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _latex(rows: list[list], digits: int) -> str:
    def text(cell: Any) -> str:
        if not _is_number(cell):
            return _one_line(cell).translate(_LATEX_ESCAPES)
        number = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", _number(cell, digits))
        return "$" + number.replace("inf", r"\infty") + "$"

    header, *body = (" & ".join(map(text, row)) + r" \\" for row in rows)
    alignment = "".join("r" if numeric else "l" for numeric in _numeric_columns(rows))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *body]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _csv(rows: list[list]) -> str:
    def inert(cell: Any) -> Any:
        is_formula = not _is_number(cell) and re.match(r"[\t\r]|\s*[=+\-@]", str(cell))
        return f"'{cell}" if is_formula else cell

    text = io.StringIO()
    csv.writer(text).writerows(map(inert, row) for row in rows)
    return text.getvalue()
