"""Reads the TOML files that people type: forgiving about how they were saved, strict about what they say."""

import datetime
import io
import json
import math
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path
from typing import Any, NoReturn

import tomli

from armnn_golden.backends import unconfirmed_backend_name
from armnn_golden.errors import GoldenError
from armnn_golden.files.reading import read_bytes
from armnn_golden.spelling import Word, spell, suggest

LARGEST_BYTES = 16 << 20


def read_text(path: Path, largest: int = LARGEST_BYTES, what: str = "a TOML file") -> str:
    return decode_text(read_bytes(path, largest, what), str(path))


def shipped_text(name: str) -> str:
    """Of a file that comes with the tool."""
    return resources.files("armnn_artifacts").joinpath(name).read_text("utf-8")


def decode_text(data: bytes, name: str) -> str:
    """In the encoding that the file's byte order mark names, else UTF-8, and with any line ends."""
    try:
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise GoldenError(f"{name}: line {line} is not UTF-8 text; save the file as UTF-8") from None


def _loads(text: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except tomli.TOMLDecodeError:
        # Text that is pasted from a web page has no-break spaces between its words.
        return tomli.loads(text.replace("\u00a0", " "))


class Table:
    """A TOML table whose getters check types, and whose errors say where the bad value is."""

    def __init__(self, values: Any, where: str, keys: Sequence[str] | None) -> None:
        self.where = where
        if not isinstance(values, dict):
            # A misplaced remote may hold a password.
            self.fail(f"expected a table, not {'a URL' if '://' in repr(values) else repr(values)}")
        self.values: Mapping[str, Any] = values
        for key in values:
            if keys is not None and key not in keys:
                self.fail(f"unknown key {key!r}; {suggest(key, keys)}")

    @classmethod
    def parse(cls, text: str, name: str, keys: Sequence[str]) -> "Table":
        try:
            values = _loads(text)
        except (ValueError, RecursionError) as error:
            raise GoldenError(f"{name}: not valid TOML: {error}") from None
        return cls(values, name, keys)

    def fail(self, problem: str) -> NoReturn:
        raise GoldenError(f"{self.where}: {problem}")

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def require(self, *keys: str) -> None:
        for key in keys:
            value = self.values.get(key, "")
            if value == [] or (isinstance(value, str) and not value.strip()):
                self.fail(f"'{key}' is missing or empty")

    def text(self, key: str, default: str = "") -> str:
        value = self.values.get(key, default)
        if not isinstance(value, str):
            self.fail(f"'{key}' must be text in quotes, not {value!r}")
        return value

    def texts(self, key: str) -> tuple[str, ...]:
        """One string or a list of them."""
        value = self.values.get(key, [])
        items = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) for item in items) or (key in self and not items):
            self.fail(f"'{key}' must be text in quotes or a list of such, not {value!r}")
        return tuple(item.strip() for item in items)

    def words(self, key: str, known: Sequence[Word]) -> tuple[Word, ...]:
        words = []
        for typed in self.texts(key):
            word = spell(typed, known)
            if word is None:
                self.fail(f"unknown {key} {typed!r}; {suggest(typed, known)}")
            words.append(word)
        return tuple(words)

    def backends(self, key: str) -> tuple[str, ...]:
        typed = self.texts(key)
        try:
            return tuple(map(unconfirmed_backend_name, typed))
        except GoldenError as error:
            self.fail(str(error))

    def flag(self, key: str) -> bool:
        value = self.values.get(key, False)
        if not isinstance(value, bool):
            self.fail(f"'{key}' must be true or false, not {value!r}")
        return value

    def amount(self, key: str) -> float:
        """A number that is neither negative nor NaN."""
        value = self.values[key]
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if not number >= 0:
            self.fail(f"'{key}' must be a number of 0 or more, not {value!r}")
        return number

    def date(self, key: str) -> datetime.date:
        value = self.values[key]
        if isinstance(value, datetime.date):
            return datetime.date(value.year, value.month, value.day)
        try:
            return datetime.datetime.strptime(str(value).strip(), "%Y-%m-%d").date()
        except ValueError:
            self.fail(f"'{key}' must be a date such as 2027-06-30, not {value!r}")

    def table(self, key: str, keys: Sequence[str] | None) -> "Table":
        return Table(self.values.get(key, {}), f"{self.where}, {key}", keys)

    def tables(self, key: str, keys: Sequence[str]) -> list["Table"]:
        items = self.values.get(key, [])
        if not isinstance(items, list):
            self.fail(f"write each {key} under [[{key}]], with two brackets")
        return [Table(item, f"{self.where}, {key} {n}", keys) for n, item in enumerate(items, 1)]

    def options(self, key: str) -> dict[str, str]:
        """A table of delegate options, with values spelt as the delegate reads them."""
        table = self.table(key, None)
        options = {}
        for name, value in table.values.items():
            if not isinstance(value, str | int | float):
                table.fail(f"'{name}' must be text, a number, true or false, not {value!r}")
            options[name] = str(value).lower() if isinstance(value, bool) else str(value)
        return options
