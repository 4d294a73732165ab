"""Reads the true class of each sample."""

import csv
import io
import operator
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from armnn_generator.samples.files import composed, some
from armnn_golden.errors import GoldenError
from armnn_golden.files.tomlfile import read_text
from armnn_golden.messages import Warn

Labels = str | os.PathLike[str] | Mapping[str, int] | Sequence[int]
"""A labels file; or in Python the class of each file's name, or of each sample in turn."""

LARGEST_BYTES = 64 << 20

_DELIMITERS = ",;\t| "
# Spreadsheets, pandas and NumPy write 7 as 7.0 or 7.0e+00. In 7.000 the point could separate thousands.
_NUMBER = re.compile(r"\+?[0-9]{1,9}(?![.,][0-9]{3}$)([.,][0-9]+)?(e\+?0?[0-8])?", re.IGNORECASE)
_CLASS_HEADING = re.compile(r"label|class|target|category|truth", re.IGNORECASE)
_FORM = "each row has a file's name and its class index, such as cat.jpg,3"


def _class_index(cell: str) -> int | None:
    if not _NUMBER.fullmatch(cell):
        return None
    number = float(cell.replace(",", "."))
    return int(number) if number.is_integer() else None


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
            path = PurePosixPath(name.casefold())
            self._by_path[str(path)].append(name)
            for part in {path.name, path.stem, str(path.with_suffix(""))}:
                self._by_part[part].append(name)

    def matches(self, cell: str) -> list[str]:
        name = composed(cell).replace("\\", "/")
        if name in self._exact:
            return [name]
        parts = name.casefold().split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        by_path = next((self._by_path[ending] for ending in endings if ending in self._by_path), [])
        return by_path or self._by_part.get(name.casefold(), [])


def _rows(text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise GoldenError(f"line {reader.line_num}: {error}; {_FORM}") from None
    return [row for row in rows if any(row.cells)]


def _table(text: str, names: _Names) -> tuple[list[_Row], int]:
    """The rows, and the column of names: those with which the most samples are named."""

    def readings() -> Iterator[tuple[tuple[int, bool, int], list[_Row], int]]:
        for delimiter in _DELIMITERS:
            rows = _rows(text, delimiter)
            named: dict[int, set[str]] = defaultdict(set)
            in_full: dict[int, int] = defaultdict(int)
            for row in (row for row in rows if len(row.cells) > 1):
                for column, cell in enumerate(row.cells):
                    if found := names.matches(cell):
                        named[column].update(found)
                        # A row's number or class can look like the name of 7.png.
                        in_full[column] += not cell.isdecimal()
            for column in sorted(named):
                is_headed_as_class = any(_CLASS_HEADING.search(row.cell(column)) for row in rows)
                yield (in_full[column], not is_headed_as_class, len(named[column])), rows, column

    best = max(readings(), key=lambda reading: reading[0], default=None)
    if best is None:
        raise GoldenError(f"no row names a sample; {_FORM}")
    return best[1:]


def _counts_rows(rows: Sequence[_Row], column: int) -> bool:
    cells = [row.cell(column) for row in rows]
    return any(cells == [str(first + n) for n in range(len(rows))] for first in (0, 1)) and len(rows) > 1


def _class_column(headings: Sequence[_Row], rows: Sequence[_Row], name_column: int) -> int:
    columns = [n for n in range(max(len(row.cells) for row in rows)) if n != name_column]
    filled = [n for n in columns if any(row.cell(n) for row in rows)]
    numeric = [n for n in filled if any(_class_index(row.cell(n)) is not None for row in rows)]
    headed = [n for n in filled if headings and _CLASS_HEADING.search(headings[-1].cell(n))]
    for row in rows if headed else ():
        if any(row.cells[len(headings[-1].cells) :]):
            raise GoldenError(f"line {row.line}: has more cells than the header; {_FORM}")
    # Beside a column of class names, one of numbers may only count the rows.
    not_counting = [n for n in numeric if not _counts_rows(rows, n)]
    candidates = [n for n in headed if n in numeric] or headed or not_counting or filled
    if len(candidates) != 1:
        raise GoldenError(f"line {rows[0].line}: which column has the class? Head it 'label'; {_FORM}")
    return candidates[0]


def _from_text(text: str, names: _Names, warn: Warn) -> dict[str, int]:
    rows, name_column = _table(text, names)
    naming = [row for row in rows if names.matches(row.cell(name_column))]
    column = _class_column([row for row in rows if row.line < naming[0].line], naming, name_column)
    found: dict[str, int] = {}
    for row in naming:
        name, *others = names.matches(row.cell(name_column))
        if others:
            raise GoldenError(f"line {row.line}: could be for {name} or {others[0]}; give the whole name")
        if (index := _class_index(row.cell(column))) is None:
            raise GoldenError(f"line {row.line}: {row.cell(column)[:40]!r} is no class index; {_FORM}")
        if found.setdefault(name, index) != index:
            raise GoldenError(f"line {row.line}: {name} has class {found[name]} in an earlier row")
    unused = [row for row in rows if _class_index(row.cell(column)) is not None]
    if absent := [row.cell(name_column) for row in unused if not names.matches(row.cell(name_column))]:
        warn(f"there is a label but no sample for {some(absent)}")
    return found


def _index(label: int) -> int:
    try:
        if (index := operator.index(label)) >= 0:
            return index
    except TypeError:
        pass
    raise GoldenError(f"the label {label!r} is no class index")


def _by_name(found: Mapping[str, int], names: Sequence[str]) -> list[int]:
    """A sample without a class is an error, since it would change the accuracy unnoticed."""
    if not all(names):
        raise GoldenError("arrays from Python have no names; give a list of classes")
    if missing := [name for name in names if name not in found]:
        raise GoldenError(f"no class is given for {some(missing)}; {_FORM}")
    return [found[name] for name in names]


def read_labels(labels: Labels, names: Sequence[str], warn: Warn) -> list[int]:
    """The class of each of the samples that have these names."""
    if isinstance(labels, Mapping):
        return _by_name({composed(name): _index(label) for name, label in labels.items()}, names)
    if not isinstance(labels, str | os.PathLike):
        if len(labels) != len(names):
            raise GoldenError(f"there are {len(names)} samples, but {len(labels)} labels")
        return [_index(label) for label in labels]
    text = read_text(Path(labels), LARGEST_BYTES, "a labels file")
    try:
        return _by_name(_from_text(text, _Names(names), warn) if all(names) else {}, names)
    except GoldenError as error:
        raise GoldenError(f"{labels}: {error}") from None
