"""What a user asks of a run. The command line, the API and the pytest plugin each fill in a `RunRequest`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from armnn_golden.errors import GoldenError
from armnn_golden.files.project import FILE_NAME, find_project
from armnn_golden.patterns import Selection
from armnn_golden.policy import load_policy
from armnn_golden.storage.manifest import Manifest
from armnn_golden.storage.store import Store, find_store
from armnn_runner.execution.declared_models import declared_models
from armnn_runner.execution.open_target import RunSettings
from armnn_runner.targets.lookup import find_target
from armnn_runner.targets.options import parse_options
from armnn_runner.verdicts.expectations import Expectations, load_expectations, own_expectations

MOST_SECONDS = 1e6
_STORE_FOLDERS = ("objects", "versions", "tags", "pruned")


@dataclass(frozen=True, kw_only=True)
class RunRequest:
    """The fields are the flags of `run`. The properties read the files that they name."""

    target: str | None = None
    delegate: str | os.PathLike[str] | None = None
    external_delegate: str | os.PathLike[str] | None = None
    pyarmnn: bool = False
    plain_tflite: bool = False
    """Takes only the target's Python, with TFLite's default delegate."""
    backends: Sequence[str] = ()
    options: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    check_memory: bool | None = None
    policy: Path | None = None
    store: Path | None = None
    goldens: str | None = None
    patterns: Sequence[str] = ()
    expectations: Path | bool = True
    """A file, True for the target's own, or False for none."""
    require_delegation: bool = False
    label: str = ""
    shard: tuple[int, int] | None = None
    repeat: int = 0
    jobs: int = 1
    resume: bool = False
    fail_fast: bool = False
    output: Path | None = None

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise GoldenError(f"jobs must be 1 or more, not {self.jobs}")
        if self.repeat < 0:
            raise GoldenError(f"repeat must be 1 or more, not {self.repeat}")
        if self.timeout is not None and not 0 < self.timeout <= MOST_SECONDS:
            raise GoldenError(f"the timeout is {self.timeout} s; give more than 0, up to {MOST_SECONDS:,.0f}")
        if self.resume and not self.output:
            raise GoldenError("--resume needs the -o of the run that it continues")

    @classmethod
    def of_flags(cls, given: Mapping[str, Any]) -> "RunRequest":
        """Most are named like the fields, and any others are passed over."""
        values = {each.name: given[each.name] for each in fields(cls) if given.get(each.name) is not None}
        values |= {"options": parse_options(given["options"]), "shard": parse_shard(given.get("shard"))}
        expects_none = given.get("no_expectations", False)
        values["expectations"] = chosen_expectations(given.get("expectations"), expects_none)
        return cls(**values)

    @cached_property
    def settings(self) -> RunSettings:
        target = find_target(self.target, self.delegate, self.pyarmnn, self.options, self.external_delegate)
        if self.plain_tflite:
            target = replace(target.with_plain_tflite(), options=self.options)
        return RunSettings(target, self.backends, load_policy(self.policy), self.timeout, self.check_memory)

    @cached_property
    def golden_store(self) -> Store:
        return find_store(self.store)

    @cached_property
    def manifest(self) -> Manifest:
        return self.golden_store.version(self.goldens)

    @property
    def selection(self) -> Selection:
        return Selection(self.patterns)

    @cached_property
    def known_failures(self) -> Expectations | None:
        if isinstance(self.expectations, Path):
            return load_expectations(self.expectations)
        return own_expectations(self.settings.target, self.manifest) if self.expectations else None

    @cached_property
    def declared_models(self) -> Mapping[str, Mapping[str, Any]]:
        return declared_models(self.golden_store, self.manifest, self.selection)

    def check(self) -> None:
        """Refuses a bad file or name now, before a worker starts or anything is written."""
        target = self.settings.target
        expectations = self.expectations if isinstance(self.expectations, Path) else None
        library = Path(target.library) if target.library else None
        protect(self.output, self.policy, expectations, target.expectations, library)
        _ = self.manifest, self.known_failures, self.declared_models


def parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    found = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise GoldenError(f"--shard {text} is not I/N with I from 1 to N, such as 2/3")
    return int(found[1]), int(found[2])


def chosen_expectations(file: Path | None, none: bool) -> Path | bool:
    if file and none:
        raise GoldenError("give --expectations or --no-expectations, not both")
    return file or not none


def protect(output: Path | None, *inputs: Path | None) -> None:
    """The one rule for every -o: it may not be an input, a project file or a part of a store."""
    if output is None:
        return
    place = output.resolve()
    if any(path and path.resolve() == place for path in inputs):
        raise GoldenError(f"{output}: is an input of this command; give -o another name")
    if FILE_NAME in (output.name, place.name) or _is_linked_project_file(place):
        raise GoldenError(f"{output}: is where a project names its store and targets; give -o another name")
    for folder in (place, *place.parents, *Path(os.path.abspath(output)).parents):
        if folder.name in _STORE_FOLDERS and Store(folder.parent).numbers():
            raise GoldenError(f"{output}: is inside the store {folder.parent}; give -o a place outside it")


def _is_linked_project_file(place: Path) -> bool:
    project = find_project() if place.is_file() else None
    return project is not None and (project.folder / FILE_NAME).resolve() == place
