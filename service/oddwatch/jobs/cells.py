"""Cells of the CSV files that users open in a spreadsheet."""

FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text(cell: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless a quote comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_SIGNS) else cell
