"""Adds a user's model to a project: to its store, and to the models that armnn-golden.toml declares."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w
import tomlkit
from tomlkit.exceptions import TOMLKitError

from armnn_generator.updating.plan import SuitePlan, plan_suite, stored_cases
from armnn_generator.user_models.numbering import NEXT, StoredSuite
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.suite import KIND, model_suite
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.files.project import FILE_NAME, PATH_KEYS, Project, find_project
from armnn_golden.files.tomlfile import Table, read_text
from armnn_golden.messages import Listener, ignore
from armnn_golden.policy import load_policy
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store, find_store
from armnn_golden.storage.writer import SuiteContents, commit
from armnn_runner.execution.reference import Reference

_DEFAULT = "goldens"


def own_store(folder: Path | None) -> tuple[Store, bool]:
    """Never the built-in store. The flag says that nothing named one, so that it is ./goldens."""
    project = None if folder else find_project()
    if not folder and not (project and "store" in project.table):
        return Store(Path(_DEFAULT)), True
    store = find_store(folder)
    if store.is_builtin:
        raise GoldenError("your models do not go into the built-in store; name your own with --store")
    return store, False


def is_project_store(folder: Path) -> bool:
    """Whether commands use this store without being told to."""
    try:
        return find_store().root.resolve() == folder.resolve()
    except GoldenError:
        return False


def adopt_default_store() -> str:
    """Makes later commands find ./goldens, unless that would change or hide a project file. Says which."""
    if project := find_project():
        return (
            f"Warning: {project.folder / FILE_NAME} names no store, so other commands will use the built-in "
            f"one; give them --store {_DEFAULT}, or set 'store' at the top of that file"
        )
    write_atomically(Path(FILE_NAME), tomli_w.dumps({"store": _DEFAULT}).encode())
    return f"Created {FILE_NAME}, which names ./{_DEFAULT} as the store for commands run here"


def without_builtins(store: Path) -> str:
    """What to tell someone whose store has just been made."""
    where = [] if is_project_store(store) else ["--store", str(store)]
    remedy = shlex.join(["armnn-golden", "update-goldens", *where, "--builtin", "--yes"])
    run = "'run' on this store" if where else "plain 'run' here now"
    return f"A {run} tests only your models, without the built-in cases. To bring those in: {remedy}"


@dataclass(frozen=True)
class Addition:
    """What became of a model."""

    spec: ModelSpec
    """With what its declaration supplied."""
    plan: SuitePlan
    written: Manifest | None
    """None if the store had those cases already, or if replacing its suite was declined."""


def stored_suite(store: Store, base: Manifest | None, name: str) -> StoredSuite:
    if not base or name not in base.suites:
        return StoredSuite()
    if base.sources.get(name, {}).get("kind") != KIND:
        raise GoldenError(f"{store} has a suite {name} that is not a model's; choose another with --name")
    next_number = max(int(version.sources.get(name, {}).get(NEXT, 0)) for version in store.history())
    return StoredSuite(stored_cases(store, base, name), base.sources[name], next_number)


def add_to_store(
    spec: ModelSpec,
    store: Store,
    name: str | None,
    listener: Listener,
    *,
    may_replace: Callable[[SuitePlan], bool],
    show: Callable[[SuitePlan], None] = lambda plan: None,
) -> Addition:
    """Makes a model's suite, and writes it as a new version. Its declaration supplies what `spec` leaves out.

    `show` gets every plan before anything is written. `may_replace` is asked if a stored suite would change.
    """
    name = spec.default_name if name is None else name
    whole = completed(spec, declared_models(store.root).get(name))
    if whole.inputs is not None and spec.inputs is None:
        listener.note(f"The samples are those that {FILE_NAME} declares for {name}: {whole.inputs}")
    base = store.newest()
    replaces = base is not None and name in base.suites
    stored = stored_suite(store, base, name)
    with Reference() as reference:
        suite = model_suite(whole, name, reference, listener, stored)
    plan = plan_suite(name, stored.cases, suite, load_policy(), old_source=stored.source)
    show(plan)
    written = None
    if plan.changes and (not replaces or may_replace(plan)):
        written = commit(store, base, {name: plan.suite}, f"{'Replace' if replaces else 'Add'} model {name}")
    return Addition(whole, plan, written)


def declare_added(addition: Addition, store: Store) -> str:
    """Has the project declare the model as it is now stored. Says what became of that, if anything did."""
    name, project = addition.plan.name, find_project()
    if not (project and is_project_store(store.root)):
        return f"No {FILE_NAME} names {store}, so a change to the model's file will go unnoticed"
    if not declare(project, name, addition.spec):
        return ""
    if _entry(addition.spec, project.folder) is not None:
        return f"Declared {name} in {FILE_NAME}, so update-goldens will follow its files"
    return f"Removed {name} from {FILE_NAME}, since it was now added from memory"


def declared_suites(
    store: Store, base: Manifest | None, listener: Listener
) -> dict[str, Callable[[Reference], SuiteContents]]:
    """What makes each declared model's suite. One whose files are not here is left as it is stored."""

    def suite(name: str, spec: ModelSpec, reference: Reference) -> SuiteContents:
        stored = stored_suite(store, base, name)
        return model_suite(spec, name, reference, listener._replace(note=ignore, warn=ignore), stored)

    makers: dict[str, Callable[[Reference], SuiteContents]] = {}
    for name, spec in declared_models(store.root).items():
        paths = [getattr(spec, key) for key in PATH_KEYS]
        absent = [path for path in paths if path and not path.exists()]
        stored = base.sources.get(name) if base else None
        is_here = stored and paths[0].is_file()
        is_replaced = stored and is_here and sha256(spec.content()).hexdigest() != stored.get("sha256")
        if absent and stored and not is_replaced:
            listener.warn(f"{absent[0]} is not here, so {name} is checked only against its stored samples")
        else:
            makers[name] = partial(suite, name, spec)
    return makers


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
