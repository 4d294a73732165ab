"""Reads a table that has a row for each sample, with its file's name and its class."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from armnn_generator.samples.classes import Classes, class_index
from armnn_generator.samples.files import composed, some
from armnn_golden.errors import GoldenError
from armnn_golden.messages import Warn

FORM = "each row has a file's name and its class, such as cat.jpg,3"
CLASS_HEADING = re.compile(r"label|class|target|category|truth", re.IGNORECASE)
_DELIMITERS = ",;\t| "


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class _Names:
    """Finds the sample that a cell names, with or without its folders and its suffix."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = set(names)
        self._by_path: dict[str, list[str]] = defaultdict(list)
        self._by_part: dict[str, list[str]] = defaultdict(list)
        for name in names:
            path = PurePosixPath(name.casefold().replace("\\", "/"))
            self._by_path[str(path)].append(name)
            for part in {path.name, path.stem, str(path.with_suffix(""))}:
                self._by_part[part].append(name)

    def matches(self, cell: str) -> list[str]:
        if (name := composed(cell)) in self._exact:
            return [name]
        parts = name.casefold().replace("\\", "/").split("/")
        endings = ["/".join(parts[start:]) for start in range(len(parts))]
        by_path = next((self._by_path[ending] for ending in endings if ending in self._by_path), [])
        return by_path or self._by_part.get(endings[0], [])


def _rows(text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise GoldenError(f"line {reader.line_num}: {error}; {FORM}") from None
    return [row for row in rows if any(row.cells)]


def _name_column(rows: Sequence[_Row], names: _Names) -> tuple[int, int]:
    """How well the best column names samples, and that column. A number, as of 7.png, counts less."""
    scores: Counter[int] = Counter()
    classes = {n for row in rows[:1] for n, cell in enumerate(row.cells) if CLASS_HEADING.fullmatch(cell)}
    for row in (row for row in rows if len(row.cells) > 1):
        for column, cell in enumerate(row.cells):
            if column not in classes and names.matches(cell):
                scores[column] += 1 if cell.isdecimal() else 2
    column = max(sorted(scores), key=scores.__getitem__, default=0)
    return scores[column], column


def _class_column(heading: _Row | None, rows: Sequence[_Row], name_column: int) -> int:
    others = {n for row in rows for n, cell in enumerate(row.cells) if cell and n != name_column}
    headed = {n for n in others if heading and CLASS_HEADING.search(heading.cell(n))}
    for row in rows if heading and headed else ():
        if heading and any(row.cells[len(heading.cells) :]):
            raise GoldenError(f"line {row.line}: has more cells than the header; {FORM}")
    columns = headed or others
    # Of a class's name and its index, the index needs nothing else.
    columns = {n for n in headed if class_index(rows[0].cell(n)) is not None} or columns
    if len(columns) != 1:
        raise GoldenError(f"line {rows[0].line}: which column has the class? Head it 'label'; {FORM}")
    return columns.pop()


def read_table(text: str, sample_names: Sequence[str], classes: Classes, warn: Warn) -> dict[str, int] | None:
    """The class of each name. None if no row names a sample."""
    names = _Names(sample_names)
    tables = (_rows(text, delimiter) for delimiter in _DELIMITERS)
    scored = ((*_name_column(rows, names), rows) for rows in tables)
    score, name_column, rows = max(scored, key=lambda each: each[0])
    if not score:
        return None
    naming = [row for row in rows if names.matches(row.cell(name_column))]
    above = (row for row in reversed(rows) if row.line < naming[0].line)
    heading = next((row for row in above if any(map(CLASS_HEADING.search, row.cells))), None)
    column = _class_column(heading if heading and len(heading.cells) > 1 else None, naming, name_column)
    found: dict[str, int] = {}
    for row in naming:
        name, *others = names.matches(row.cell(name_column))
        if others:
            raise GoldenError(f"line {row.line}: could be for {name} or {others[0]}; give the whole name")
        try:
            index = classes.of_label(row.cell(column))
        except GoldenError as error:
            raise GoldenError(f"line {row.line}: {error}") from None
        if found.setdefault(name, index) != index:
            raise GoldenError(f"line {row.line}: {name} has class {found[name]} in an earlier row")
    labelled = [
        row for row in rows if class_index(row.cell(column)) is not None or row.cell(column) in classes
    ]
    if absent := [row.cell(name_column) for row in labelled if not names.matches(row.cell(name_column))]:
        warn(f"there is a label but no sample for {some(absent)}")
    return found
