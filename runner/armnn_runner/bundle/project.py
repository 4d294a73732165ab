"""The armnn-golden.toml that a bundle carries: the project's targets, and what it requires of its models."""

from typing import Any

import tomli_w

from armnn_golden.errors import GoldenError
from armnn_golden.files.project import FILE_NAME, find_project
from armnn_golden.files.tomlfile import read_text
from armnn_golden.patterns import Selection
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store
from armnn_runner.execution.declared_models import declared_models
from armnn_runner.runs.models import UserModel
from armnn_runner.targets.lookup import known_targets
from armnn_runner.verdicts.requirements import staleness

STORE = "store"


def project_files(store: Store, manifest: Manifest) -> dict[str, str]:
    """The text of each, by its name in the bundle."""
    project, models = find_project(), declared_models(store, manifest, Selection())
    for suite, declared in models.items():
        # Nothing on the board could tell.
        if declared.get("stale"):
            raise GoldenError(staleness(suite, UserModel.parse(declared)))
    files: dict[str, str] = {}
    targets: dict[str, Any] = {}
    for name, values in project.table.table("targets", None).values.items() if project else ():
        # On the board, the way to reach it from here means nothing.
        targets[name] = {key: value for key, value in values.items() if key not in ("python", "expectations")}
        if expectations := known_targets()[name].expectations:
            targets[name]["expectations"] = f"expectations-{len(files) + 1}.toml"
            files[targets[name]["expectations"]] = read_text(expectations)
    required = {suite: each["requires"] for suite, each in models.items() if each["requires"]}
    document = {"store": STORE, "models": required} if required else {}
    document |= {"targets": targets} if targets else {}
    return {FILE_NAME: tomli_w.dumps(document), **files} if document else {}
