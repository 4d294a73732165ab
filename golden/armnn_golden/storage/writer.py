"""Every write to a store. Golden files land first, so a version appears whole or not at all."""

import datetime
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from armnn_golden import __version__
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.files.atomic import TEMPORARY, flush_to_disk, write_atomically
from armnn_golden.storage import goldenfile, sealed
from armnn_golden.storage.manifest import Manifest, check_tag_name, encode_tag
from armnn_golden.storage.store import Store


@dataclass(frozen=True)
class SuiteContents:
    cases: Sequence[Case]
    source: Mapping[str, Any]
    """What update-goldens makes the suite from: JSON with a `kind`."""


def _is_in_checkout(builtin: Store) -> bool:
    return (builtin.root.parents[2] / "artifacts").is_dir()


def check_writable(store: Store) -> None:
    if store.is_builtin and not _is_in_checkout(store):
        raise GoldenError("the built-in store of an installed copy is read-only; name your own with --store")


@contextmanager
def writing(store: Store) -> Iterator[None]:
    check_writable(store)
    store.root.mkdir(parents=True, exist_ok=True)
    with FileLock(store.root / ".lock"):
        yield


def commit(
    store: Store,
    base: Manifest | None,
    changes: Mapping[str, SuiteContents | None],
    message: str,
    *,
    builtin_patterns: Sequence[str] = (),
) -> Manifest:
    """Writes a version in which each suite of `changes` is replaced, or removed where it is None.

    The changes were planned against `base`. What another writer has added since is kept.
    """
    with writing(store):
        newest = store.newest()
        suites, sources = (dict(newest.suites), dict(newest.sources)) if newest else ({}, {})
        for name, suite in changes.items():
            planned_against = base.suites.get(name) if base else None
            stored = suites.pop(name, None)
            sources.pop(name, None)
            if suite:
                suites[name], sources[name] = _put(store, suite.cases), suite.source
            is_unchanged_since_plan = stored == planned_against
            is_already_written = stored == suites.get(name)
            if not (is_unchanged_since_plan or is_already_written):
                raise GoldenError(f"another writer changed suite {name} in {store} meanwhile; run this again")
        generator = {
            "tool": f"armnn-golden {__version__}",
            "builtin": merged_patterns(builtin_patterns, newest.builtin_patterns if newest else ()),
            "sources": sources,
        }
        return publish(store, newest, suites, generator, message)


def merged_patterns(some: Sequence[str], others: Sequence[str]) -> list[str]:
    patterns = {*some, *others}
    return ["*"] if "*" in patterns else sorted(patterns)


def _put(store: Store, cases: Sequence[Case]) -> str:
    folder = store.root / "objects"
    temporary = folder / f".{os.urandom(4).hex()}{TEMPORARY}"
    try:
        folder.mkdir(exist_ok=True)
        with temporary.open("x+b") as file:
            goldenfile.write(cases, file)
            sha256 = sealed.sha256_from(file, 0)
        flush_to_disk(temporary)
        temporary.replace(store.object_path(sha256))
        flush_to_disk(folder)
    except OSError as error:
        raise GoldenError(f"{folder}: cannot write: {error.strerror or error}") from None
    finally:
        temporary.unlink(missing_ok=True)
    return sha256


def publish(
    store: Store,
    newest: Manifest | None,
    suites: Mapping[str, str],
    generator: Mapping[str, Any],
    message: str,
) -> Manifest:
    if newest and (newest.suites, newest.sources) == (suites, generator.get("sources", {})):
        return newest
    write_git_settings(store)
    manifest = Manifest(
        number=newest.number + 1 if newest else 1,
        parent=newest.hash if newest else None,
        message=message,
        created=datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
        generator=generator,
        suites=suites,
    )
    write_atomically(store.version_path(manifest.number), manifest.encode())
    return manifest


def write_git_settings(store: Store) -> None:
    for name, text in ((".gitattributes", b"*.h5 -text\n"), (".gitignore", b".lock\n.*.partial\n")):
        if not (store.root / name).exists():
            write_atomically(store.root / name, text)


def revert(store: Store, version: str, message: str = "") -> Manifest:
    """Goes back by writing a new version with an earlier one's content, so history is kept."""
    wanted = store.version(version)
    # Fetching takes the lock itself.
    files = wanted.files(wanted.suites)
    store.fetch(files)
    with writing(store):
        for sha256, suite in files.items():
            goldenfile.GoldenFile(store.object_path(sha256), suite, sha256)
        message = message or f"Revert to version {wanted.number}"
        return publish(store, store.newest(), wanted.suites, wanted.generator, message)


def tag(store: Store, version: str, name: str) -> Manifest:
    check_tag_name(name)
    store.version(version)
    with writing(store):
        manifest = store.version(version)
        if store.tags().get(name, manifest.hash) != manifest.hash:
            raise GoldenError(f"tag {name} names another version; delete {store.tag_path(name)} to move it")
        write_atomically(store.tag_path(name), encode_tag(manifest.hash))
        return manifest


def prune(store: Store, keep: int | None, *, dry_run: bool = False) -> list[Path]:
    """Removes untagged versions but the newest `keep`, if given, and the files that no kept version needs."""
    store.version()
    with writing(store):
        history = store.history()
        tagged = {store.version(name).hash for name in store.tags()}
        recent = history[-keep:] if keep else history
        kept = [each for each in history if each in recent or each.hash in tagged]
        needed = {store.object_path(sha256) for each in kept for sha256 in each.suites.values()}
        pruned = [each for each in history if each not in kept]
        # Manifests go first: if this is interrupted, no version that is left lacks a file.
        doomed = [store.version_path(each.number) for each in pruned]
        doomed += sorted(set((store.root / "objects").glob(f"{'[0-9a-f]' * 64}.h5")) - needed)
        for folder in ("", "objects", "versions", "tags", "pruned"):
            doomed += sorted((store.root / folder).glob(f".*{TEMPORARY}"))
        if not dry_run:
            # By these hashes, push and pull still tell a remote that is behind from one that has forked.
            for manifest in pruned:
                write_atomically(store.pruned_path(manifest.number), encode_tag(manifest.hash))
            for path in doomed:
                path.unlink()
        return doomed
