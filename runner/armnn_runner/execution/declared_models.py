"""What armnn-golden.toml adds to a run of its models: their requirements, and whether their files changed."""

import hashlib
import math
from typing import Any

from armnn_golden.errors import GoldenError
from armnn_golden.files.project import FILE_NAME, REQUIREMENT_KEYS, find_project
from armnn_golden.files.tomlfile import Table
from armnn_golden.patterns import Selection
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store


def _requirements(table: Table) -> dict[str, float]:
    found = {key: table.amount(key) for key in REQUIREMENT_KEYS if key in table}
    for key, limit in found.items():
        if key.startswith("min_") and limit > 1:
            table.fail(f"'{key}' is a share from 0 to 1, such as 0.95, not {limit:g}")
    return {key: limit for key, limit in found.items() if limit < math.inf}


def _is_stored(model: bytes, store: Store, manifest: Manifest, name: str) -> bool:
    """A manifest before format 3 does not name the file that a suite was made from."""
    if sha256 := manifest.sources[name].get("sha256"):
        return bool(hashlib.sha256(model).hexdigest() == sha256)
    return any(case.model == model for case in store.suite(manifest, name).cases())


def declared_models(store: Store, manifest: Manifest, selection: Selection) -> dict[str, dict[str, Any]]:
    """Fields of `UserModel`, by suite. A file that is not here, as on a board, is not stale."""
    project, found = find_project(), {}
    if project is None:
        return {}
    is_newest = manifest.number == store.numbers()[-1]
    for name, table in project.models(store.root).items():
        found[name] = declared = dict[str, Any](requires=_requirements(table))
        if not (is_newest and selection.may_match_suite(name)):
            continue
        if name not in manifest.suites:
            raise GoldenError(
                f"{FILE_NAME} declares {name}, which has no goldens; run 'armnn-golden update-goldens'"
            )
        if "file" in table and (file := project.path("file", table)).is_file():
            is_stale = not _is_stored(file.read_bytes(), store, manifest, name)
            declared["arguments"] = [] if is_stale else [str(file)]
            declared["stale"] = table.text("file") if is_stale else ""
    return found
