"""Reads and writes the entries of armnn-golden.toml that declare a project's models."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
from tomlkit.exceptions import TOMLKitError

from armnn_generator.user_models.spec import ModelSpec
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.files.project import FILE_NAME, PATH_KEYS, Project, find_project
from armnn_golden.files.tomlfile import Table, read_text

_FLAGS = ("ignore_metadata", "steps", "reset_state", "per_operator")


def _spec(project: Project, table: Table) -> ModelSpec:
    table.require("file")
    values: dict[str, Any] = {key: project.path(key, table) for key in PATH_KEYS if key in table}
    values |= {key: table.flag(key) for key in _FLAGS if key in table}
    values |= {key: table.text(key).strip().lower() for key in ("layout", "resize") if key in table}
    if "trust_expected" in table:
        values["trust_expected"] = table.text("trust_expected")
    if "expected_tolerance" in table:
        values["expected_tolerance"] = table.amount("expected_tolerance")
    return ModelSpec(normalize=table.values.get("normalize"), **values)


def declared_models(store: Path) -> dict[str, ModelSpec]:
    project = find_project()
    return {name: _spec(project, table) for name, table in project.models(store).items()} if project else {}


def completed(spec: ModelSpec, declared: ModelSpec | None) -> ModelSpec:
    """With the declared values for what it leaves out, unless it has other inputs."""
    if declared is None:
        return spec
    is_path = isinstance(spec.inputs, str | os.PathLike)
    has_same_inputs = is_path and Path(str(spec.inputs)).resolve() == Path(str(declared.inputs)).resolve()
    return replace(declared, **spec.given()) if spec.inputs is None or has_same_inputs else spec


def _entry(spec: ModelSpec, folder: Path) -> dict[str, Any] | None:
    """None if part of it is in memory, and has no path."""
    entry = spec.given()
    for key in set(PATH_KEYS) & entry.keys():
        if not isinstance(entry[key], str | os.PathLike):
            return None
        path = Path(os.path.abspath(entry[key]))
        entry[key] = os.path.relpath(path, folder) if path.is_relative_to(folder.parent) else str(path)
    if not isinstance(entry.get("normalize", ""), str):
        entry["normalize"] = np.ravel(entry["normalize"]).tolist()
    return entry


def declare(project: Project, name: str, spec: ModelSpec | None) -> bool:
    """Writes the model's entry, or without a `spec` removes it. Returns whether the file changed.

    Comments, and the model's requirements, stay.
    """
    path = project.folder / FILE_NAME
    text = read_text(path)
    try:
        document: Any = tomlkit.parse(text)
    except TOMLKitError as error:
        raise GoldenError(f"{path}: cannot be edited: {error}") from None
    entry = _entry(spec, project.folder) if spec else None
    if entry is None:
        document.get("models", {}).pop(name, None)
    else:
        table = document.setdefault("models", tomlkit.table(is_super_table=True)).setdefault(name, {})
        for key in (field.name for field in fields(ModelSpec)):
            if key not in entry:
                table.pop(key, None)
            elif table.get(key) != entry[key]:
                table[key] = entry[key]
    edited = tomlkit.dumps(document)
    if edited != text:
        write_atomically(path, edited.encode())
    return edited != text


def can_be_declared(spec: ModelSpec) -> bool:
    return _entry(spec, Path.cwd()) is not None
