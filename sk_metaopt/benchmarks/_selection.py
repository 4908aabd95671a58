"""Checks of the function numbers and dimensions that a suite is asked for."""

from collections.abc import Iterable, Sequence
from numbers import Integral

Functions = int | str | Iterable[int | str] | None


def select(functions: Functions, valid: Sequence[int], suite: str, prefix: str = "F") -> list[int]:
    """Turn 5, "F5" or a list of those into numbers; None into all of `valid`."""
    if functions is None:
        return list(valid)
    if isinstance(functions, str) or not isinstance(functions, Iterable):
        functions = [functions]
    by_label = {str(number): number for number in valid}
    numbers = []
    for function in functions:
        label = str(function).upper().removeprefix(prefix).lstrip("0")
        if label not in by_label:
            names = ", ".join(f"{prefix}{number}" for number in valid)
            raise ValueError(f"{suite} has no function {function!r}. Valid functions: {names}.")
        numbers.append(by_label[label])
    return numbers


def check_dimension(n_dimensions: int, valid: Sequence[int], name: str) -> None:
    if not isinstance(n_dimensions, Integral) or n_dimensions not in valid:
        raise ValueError(
            f"{name} is not defined for n_dimensions={n_dimensions!r}. "
            f"Valid dimensions: {', '.join(map(str, valid))}."
        )
