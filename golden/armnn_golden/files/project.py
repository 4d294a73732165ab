"""Finds and reads armnn-golden.toml, where a project names its store, its remote and its targets."""

import os
from dataclasses import dataclass
from pathlib import Path

from armnn_golden.files.tomlfile import Table, read_text

FILE_NAME = "armnn-golden.toml"
_KEYS = ("store", "remote", "targets")


@dataclass(frozen=True)
class Project:
    folder: Path
    table: Table

    def path(self, key: str, table: Table | None = None) -> Path:
        """A path in the file, which counts from the file's folder."""
        table = table or self.table
        table.require(key)
        return self.folder / os.path.expanduser(table.text(key).strip())


def find_project() -> Project | None:
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (path := folder / FILE_NAME).is_file():
            return Project(folder, Table.parse(read_text(path), str(path), _KEYS))
    return None
