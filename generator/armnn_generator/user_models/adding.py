"""Chooses the store that a user's model goes into, and adds it there."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from armnn_generator.updating.plan import SuitePlan, plan_suite, stored_cases
from armnn_generator.user_models.numbering import NEXT, StoredSuite
from armnn_generator.user_models.suite import KIND, model_suite, valid_name
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import write_atomically
from armnn_golden.files.project import FILE_NAME, find_project
from armnn_golden.policy import load_policy
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store, find_store
from armnn_golden.storage.writer import commit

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

    case_ids: list[str]
    plan: SuitePlan
    written: Manifest | None
    """None if the store had those cases already, or if replacing its suite was declined."""


def _stored_suite(store: Store, base: Manifest, name: str) -> StoredSuite:
    next_number = max(int(version.sources.get(name, {}).get(NEXT, 0)) for version in store.history())
    return StoredSuite(stored_cases(store, base, name), base.sources[name], next_number)


def add_to_store(
    model: str | os.PathLike[str] | bytes,
    store: Store,
    name: str | None,
    *,
    may_replace: Callable[[SuitePlan], bool],
    show: Callable[[SuitePlan], None] = lambda plan: None,
    **how: Any,
) -> Addition:
    """Makes a model's suite, with the keywords `how` of `model_suite`, and writes it as a new version.

    `show` gets every plan before anything is written. `may_replace` is asked if a stored suite would change.
    """
    if name is None:
        name = "model" if isinstance(model, bytes) else valid_name(Path(model).stem)
    base = store.newest()
    replaces = base is not None and name in base.suites
    if base and replaces and base.sources.get(name, {}).get("kind") != KIND:
        raise GoldenError(f"{store} has a suite {name} that is not a model's; choose another with --name")

    stored = _stored_suite(store, base, name) if base and replaces else StoredSuite()
    suite = model_suite(model, name, stored=stored, **how)
    plan = plan_suite(name, stored.cases, suite, load_policy())
    show(plan)

    written = None
    if plan.changes and (not replaces or may_replace(plan)):
        written = commit(store, base, {name: plan.suite}, f"{'Replace' if replaces else 'Add'} model {name}")
    return Addition([case.id for case in suite.cases], plan, written)
