"""Finds and reads armnn-golden.toml, where a project names its store, remote, targets and models."""

import os
from dataclasses import dataclass
from pathlib import Path

from armnn_golden.files.tomlfile import Table, read_text

FILE_NAME = "armnn-golden.toml"
PROJECT_VARIABLE = "ARMNN_GOLDEN_PROJECT"
"""A folder to look in first. --project sets it, and so does a bundle."""
_KEYS = ("store", "remote", "targets", "models")
PATH_KEYS = ("file", "inputs", "labels", "expected")
REQUIREMENT_KEYS = (
    "min_accuracy",
    "max_inference_ms",
    "max_memory_mb",
    "min_delegated_share",
    "max_untested_operators",
)
_MODEL_KEYS = (
    *PATH_KEYS,
    *("normalize", "layout", "resize", "ignore_metadata", "steps", "reset_state"),
    *("trust_expected", "expected_tolerance", "per_operator"),
    *REQUIREMENT_KEYS,
)


@dataclass(frozen=True)
class Project:
    folder: Path
    table: Table

    def path(self, key: str, table: Table | None = None) -> Path:
        """A path in the file, which counts from the file's folder."""
        table = table or self.table
        table.require(key)
        return self.folder / os.path.expanduser(table.text(key).strip())

    def models(self, store: Path) -> dict[str, Table]:
        """The declared ones, by the name of their suite. They belong to the project's own store alone."""
        declared = self.table.table("models", None)
        if "store" not in self.table:
            if declared.values:
                self.table.fail('it declares models, but no store for them; add store = "goldens" at its top')
            return {}
        is_own = self.path("store").resolve() == store.resolve()
        return {name: declared.table(name, _MODEL_KEYS) for name in declared.values} if is_own else {}


def find_project() -> Project | None:
    """The one that is named, else the nearest above the current folder."""
    here = Path.cwd()
    named = [Path(os.environ[PROJECT_VARIABLE])] if PROJECT_VARIABLE in os.environ else []
    for folder in (*named, here, *here.parents):
        if (path := folder / FILE_NAME).is_file():
            return Project(folder, Table.parse(read_text(path), str(path), _KEYS))
    return None
