"""Chooses the store that a user's model goes into, and plans its place there."""

from pathlib import Path

from armnn_generator.updating.plan import SuitePlan, plan_suite, stored_cases
from armnn_generator.user_models.suite import KIND
from armnn_golden.atomic import write_atomically
from armnn_golden.errors import GoldenError
from armnn_golden.policy import load_policy
from armnn_golden.project import FILE_NAME, find_project
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store, find_store
from armnn_golden.storage.writer import SuiteContents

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


def adopt_default_store() -> str:
    """Makes later commands find ./goldens, unless that would change or hide a project file. Says which."""
    if project := find_project():
        return (
            f"Warning: {project.folder / FILE_NAME} names no store, so other commands will use the built-in "
            f"one; give them --store {_DEFAULT}, or set 'store' at the top of that file"
        )
    write_atomically(Path(FILE_NAME), f'store = "{_DEFAULT}"\n'.encode())
    return f"Created {FILE_NAME}, which names ./{_DEFAULT} as the store for commands run here"


def check_replaceable(store: Store, base: Manifest | None, name: str) -> None:
    if base and name in base.suites and base.sources.get(name, {}).get("kind") != KIND:
        raise GoldenError(f"{store} has a suite {name} that is not a model's; choose another with --name")


def plan_model(store: Store, base: Manifest | None, name: str, suite: SuiteContents) -> SuitePlan:
    check_replaceable(store, base, name)
    return plan_suite(name, stored_cases(store, base, name), suite, load_policy())
