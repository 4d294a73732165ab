"""Reads a store: immutable golden files, numbered versions, and names for versions."""

import importlib.util
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from armnn_golden.case import Case, Entry
from armnn_golden.errors import GoldenError
from armnn_golden.files.project import FILE_NAME, Project, find_project
from armnn_golden.messages import PROGRAM_VARIABLE, listed
from armnn_golden.patterns import Selection
from armnn_golden.spelling import suggest
from armnn_golden.storage.goldenfile import GoldenFile
from armnn_golden.storage.manifest import Manifest, read_manifest, read_tag

_SHORTEST_HASH, _NAMED_SUITES = 8, 120
# Loaded by name: a bundle does not have it, and a store that lacks nothing should not wait for it.
_REMOTE = "armnn_golden.storage.remote"


@dataclass(frozen=True)
class Store:
    root: Path

    @property
    def is_builtin(self) -> bool:
        return self.root.resolve() == builtin_store().root.resolve()

    def __str__(self) -> str:
        return f"the built-in store ({self.root})" if self.is_builtin else f"store {self.root}"

    def version_path(self, number: int) -> Path:
        return self.root / "versions" / f"{number:04}.json"

    def object_path(self, sha256: str) -> Path:
        return self.root / "objects" / f"{sha256}.h5"

    def tag_path(self, name: str) -> Path:
        return self.root / "tags" / f"{name}.json"

    def pruned_path(self, number: int) -> Path:
        return self.root / "pruned" / f"{number:04}.json"

    def numbers(self) -> list[int]:
        return _numbers_in(self.root / "versions")

    def pruned(self) -> dict[int, str]:
        """The hash of each pruned version, by number. It is kept in the form of a tag."""
        return {number: read_tag(self.pruned_path(number)) for number in _numbers_in(self.root / "pruned")}

    def history(self) -> list[Manifest]:
        return [read_manifest(self.version_path(number)) for number in self.numbers()]

    def newest(self) -> Manifest | None:
        """None in a store that has no version yet."""
        numbers = self.numbers()
        return read_manifest(self.version_path(numbers[-1])) if numbers else None

    def tags(self) -> dict[str, str]:
        """The manifest's hash for each name."""
        return {path.stem: read_tag(path) for path in sorted((self.root / "tags").glob("*.json"))}

    def version(self, name: str | None = None) -> Manifest:
        """By number, by tag or by the start of its hash; the newest without a name."""
        numbers = self.numbers()
        if not numbers:
            raise GoldenError(
                f"{self} has no goldens; make some with 'armnn-golden update-goldens' or 'add', "
                "or get a remote's with 'store pull'"
            )
        if name is None:
            return read_manifest(self.version_path(numbers[-1]))
        if name.isdecimal() and int(name) in numbers:
            return read_manifest(self.version_path(int(name)))
        tags = self.tags()
        start = tags.get(name, name)
        found = [
            each for each in self.history() if len(start) >= _SHORTEST_HASH and each.hash.startswith(start)
        ]
        if not found:
            known = [*tags, *map(str, numbers)]
            hint = "its manifest is gone" if name in tags else suggest(name, known)
            raise GoldenError(f"{self} has no version {name!r}; {hint}")
        return found[-1]

    def project_with_remote(self) -> Project | None:
        """The project, if it gives this store a remote: it names one, and no other store."""
        project = None if self.is_builtin else find_project()
        if not project or "remote" not in project.table:
            return None
        is_other = "store" in project.table and project.path("store").resolve() != self.root.resolve()
        return None if is_other else project

    def lacking(self, files: Mapping[str, str]) -> dict[str, str]:
        """`files` has the suite of each golden file, by its SHA-256."""
        return {sha256: suite for sha256, suite in files.items() if not self.object_path(sha256).exists()}

    def fetch(self, files: Mapping[str, str]) -> None:
        """Gets those that it lacks from its remote, if it has one, through one connection."""
        lacking = self.lacking(files)
        if lacking and (project := self.project_with_remote()) and importlib.util.find_spec(_REMOTE):
            importlib.import_module(f"{_REMOTE}.fetch").fetch_lacking(self, project, lacking)

    def suite(self, manifest: Manifest, suite: str) -> GoldenFile:
        sha256 = manifest.suites[suite]
        self.fetch({sha256: suite})
        if not self.object_path(sha256).exists():
            raise GoldenError(
                f"{self.object_path(sha256)}: No such file (suite {suite}); restore it from a copy, or name "
                f"this store and its remote in {FILE_NAME}"
            )
        return GoldenFile(self.object_path(sha256), suite, sha256)

    def select(self, manifest: Manifest, selection: Selection) -> list[tuple[GoldenFile, list[Entry]]]:
        """The selected cases, suite by suite. A suite that cannot match is not read."""
        found = []
        suites = list(filter(selection.may_match_suite, sorted(manifest.suites)))
        self.fetch(manifest.files(suites))
        for suite in suites:
            file = self.suite(manifest, suite)
            if entries := [entry for entry in file.entries if selection.match(entry.id)]:
                found.append((file, entries))
        if not found:
            asked = f"matches {selection}" if selection.typed else "is left"
            listing = f"its suites are {listed(manifest.suites, _NAMED_SUITES)}"
            remedy = listing if PROGRAM_VARIABLE in os.environ else "'armnn-golden store show' lists them"
            raise GoldenError(f"no case {asked} in {self}, {manifest}; {remedy}")
        return found

    def case(self, manifest: Manifest, case_id: str) -> Case:
        suite = case_id.partition("/")[0]
        if suite not in manifest.suites:
            raise GoldenError(f"{self} has no suite {suite!r}; {suggest(suite, manifest.suites)}")
        file = self.suite(manifest, suite)
        entries = {entry.id: entry for entry in file.entries}
        if case_id not in entries:
            raise GoldenError(f"{self} has no case {case_id!r}; {suggest(case_id, entries)}")
        (case,) = file.cases([entries[case_id]])
        return case

    def problems(self) -> list[str]:
        """A line for each file that is damaged or absent. It reads every case of every version."""
        found: list[str] = []
        checked: set[tuple[str, str]] = set()

        @contextmanager
        def noting() -> Iterator[None]:
            try:
                yield
            except GoldenError as error:
                found.append(str(error))

        if not self.numbers():
            with noting():
                self.version()
        for number in self.numbers():
            with noting():
                manifest = self.version(str(number))
                suites = sorted(suite for suite, _ in manifest.suites.items() - checked)
                try:
                    self.fetch(manifest.files(suites))
                except GoldenError as error:
                    found.append(str(error))
                    suites = [suite for suite in suites if not self.lacking(manifest.files([suite]))]
                for suite in suites:
                    with noting():
                        self.suite(manifest, suite).verify()
                checked.update(manifest.suites.items())
        with noting():
            for name in self.tags():
                self.version(name)
        with noting():
            self.pruned()
        return list(dict.fromkeys(found))


def _numbers_in(folder: Path) -> list[int]:
    stems = (path.stem for path in folder.glob("*.json"))
    return sorted(int(stem) for stem in stems if re.fullmatch(r"[0-9]{4,}", stem))


def builtin_store() -> Store:
    return Store(Path(str(resources.files("armnn_artifacts"))) / "store")


def find_store(folder: Path | None = None) -> Store:
    """The store in `folder`, else the one that the nearest armnn-golden.toml names, else the built-in one."""
    if folder:
        return builtin_store() if str(folder) == "built-in" and not folder.exists() else Store(folder)
    project = find_project()
    return Store(project.path("store")) if project and "store" in project.table else builtin_store()
