"""The one writer of CSV rows, in which a user's text cannot become a spreadsheet formula."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")  # how a cell that a spreadsheet would run begins


def csv_row(cells: Iterable[object]) -> str:
    """With no line break at its end. Text that reads as a formula gets a leading apostrophe."""
    row = io.StringIO()
    csv.writer(row).writerow(
        f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in cells
    )
    return row.getvalue().removesuffix("\r\n")
