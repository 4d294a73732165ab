"""Reads a store: immutable golden files, numbered versions, and names for versions."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from armnn_golden.case import Case, Entry
from armnn_golden.errors import GoldenError
from armnn_golden.patterns import Selection
from armnn_golden.project import find_project
from armnn_golden.spelling import suggest
from armnn_golden.storage import sealed
from armnn_golden.storage.goldenfile import GoldenFile
from armnn_golden.storage.manifest import Manifest, read_json_object, read_manifest

_SHORTEST_HASH = 8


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

    def numbers(self) -> list[int]:
        stems = (path.stem for path in (self.root / "versions").glob("*.json"))
        return sorted(int(stem) for stem in stems if re.fullmatch(r"[0-9]{4,}", stem))

    def history(self) -> list[Manifest]:
        return [read_manifest(self.version_path(number)) for number in self.numbers()]

    def newest(self) -> Manifest | None:
        """None in a store that has no version yet."""
        numbers = self.numbers()
        return read_manifest(self.version_path(numbers[-1])) if numbers else None

    def tags(self) -> dict[str, str]:
        """The manifest's hash for each name."""
        tags = {}
        for path in sorted((self.root / "tags").glob("*.json")):
            with sealed.parsing(path):
                tags[path.stem] = str(read_json_object(path, "tag")["manifest"])
        return tags

    def version(self, name: str | None = None) -> Manifest:
        """By number, by tag or by the start of its hash; the newest without a name."""
        numbers = self.numbers()
        if not numbers:
            raise GoldenError(f"{self} has no goldens; make some with 'armnn-golden update-goldens' or 'add'")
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

    def suite(self, manifest: Manifest, suite: str) -> GoldenFile:
        sha256 = manifest.suites[suite]
        return GoldenFile(self.object_path(sha256), suite, sha256)

    def select(self, manifest: Manifest, selection: Selection) -> list[tuple[GoldenFile, list[Entry]]]:
        """The selected cases, suite by suite. A suite that cannot match is not read."""
        found = []
        for suite in filter(selection.may_match_suite, sorted(manifest.suites)):
            file = self.suite(manifest, suite)
            if entries := [entry for entry in file.entries if selection.match(entry.id)]:
                found.append((file, entries))
        if not found:
            asked = f"matches {selection}" if selection.typed else "is left"
            raise GoldenError(f"no case {asked} in {self}, {manifest}; 'armnn-golden store show' lists them")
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
                for suite, _ in sorted(manifest.suites.items() - checked):
                    with noting():
                        self.suite(manifest, suite).verify()
                checked.update(manifest.suites.items())
        with noting():
            for name in self.tags():
                self.version(name)
        return list(dict.fromkeys(found))


def builtin_store() -> Store:
    return Store(Path(str(resources.files("armnn_artifacts"))) / "store")


def find_store(folder: Path | None = None) -> Store:
    """The store in `folder`, else the one that the nearest armnn-golden.toml names, else the built-in one."""
    if folder:
        return Store(folder)
    project = find_project()
    return Store(project.path("store")) if project and "store" in project.table else builtin_store()
