"""Makes a store's suites again from what they were made from, and plans the difference."""

import runpy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from armnn_generator.authoring.cases import make_cases
from armnn_generator.authoring.declaration import Declaration
from armnn_generator.updating.builtin import builtin_suites
from armnn_generator.updating.plan import SuitePlan, plan_suite, stored_cases
from armnn_generator.updating.sequence import RESETS_STATE, sequences
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.patterns import Selection
from armnn_golden.policy import Policy, load_policy
from armnn_golden.spelling import suggest
from armnn_golden.storage.manifest import BUILTIN, Manifest
from armnn_golden.storage.store import Store
from armnn_golden.storage.writer import SuiteContents
from armnn_runner.execution.reference import Reference, ReferenceFailed


def load_declarations(path: Path) -> list[Declaration]:
    """Runs a user's Python file, and takes the `Operator`s and `Graphs` of its list SUITES."""
    if not path.is_file():
        raise GoldenError(f"{path}: no such file")
    try:
        suites = runpy.run_path(str(path)).get("SUITES")
    except Exception as error:
        raise GoldenError(f"{path}: {type(error).__name__}: {error}") from None
    if not isinstance(suites, list | tuple) or not all(isinstance(each, Declaration) for each in suites):
        raise GoldenError(f"{path}: define SUITES there, as a list of Operator and Graphs")
    return list(suites)


def _refreshed(cases: Sequence[Case], reference: Reference) -> Iterator[Case]:
    """Each case, with today's reference outputs for its stored model and inputs."""
    asked = [case for case in cases if case.source == "reference"]
    answers = reference.each([(case.model, case.inputs, case.state) for case in asked])
    for case, outputs in zip(asked, answers, strict=True):
        if isinstance(outputs, ReferenceFailed):
            raise GoldenError(f"case {case.id}: {outputs}")
        yield replace(case, outputs=outputs, made_by=reference.name)
    yield from (case for case in cases if case.source != "reference")


class _Origin(NamedTuple):
    """What a suite is made from."""

    source: Mapping[str, Any]
    declaration: Declaration | None = None


@dataclass(frozen=True)
class Update:
    store: Store
    base: Manifest | None
    selection: Selection = field(default_factory=Selection)
    declarations: Mapping[str, Sequence[Declaration]] = field(default_factory=dict)
    """By the name of their file."""
    removed: Sequence[str] = ()
    add_builtin: bool = False
    take_moved: bool = False
    policy: Policy = field(default_factory=load_policy)
    models: Mapping[str, Callable[[Reference], SuiteContents]] = field(default_factory=dict)
    """What makes the suite of each declared model from its files."""

    @property
    def builtin_patterns(self) -> tuple[str, ...]:
        """The built-in cases that the store has after the update. -k adds to a store that has some."""
        before = self.base.builtin_patterns if self.base else ()
        is_new_store_of_builtins = not (self.base or self.declarations or self.models)
        if self.add_builtin or is_new_store_of_builtins:
            return (*before, *(self.selection.typed or ["*"]))
        return (*before, *self.selection.typed) if before else ()

    def _origins(self) -> dict[str, _Origin]:
        """Of each suite that the store has or will get."""
        base = self.base
        stored = {name: base.sources.get(name, {"kind": "model"}) for name in base.suites} if base else {}
        builtin = builtin_suites() if self.builtin_patterns else {}
        origins = {name: _Origin(BUILTIN, declaration) for name, declaration in builtin.items()}
        for name, source in stored.items():
            origins[name] = _Origin(source, builtin.get(name) if source == BUILTIN else None)
        for file, declarations in self.declarations.items():
            for declaration in declarations:
                other = origins.get(declaration.suite)
                if other and (other.source["kind"] != "declared" or other.declaration):
                    raise GoldenError(f"{file}: there is another suite {declaration.suite}; rename yours")
                origins[declaration.suite] = _Origin({"kind": "declared", "file": file}, declaration)
        for name in self.models:
            if origins.setdefault(name, _Origin({"kind": "model"})).source["kind"] != "model":
                raise GoldenError(f"there is another suite {name}; give the declared model another name")
        for name in self.removed:
            if name not in stored:
                raise GoldenError(f"{self.store} has no suite {name!r}; {suggest(name, stored)}")
        return origins

    def plan(self, reference: Reference) -> list[SuitePlan]:
        """A plan for each suite with a selected case, changed or not."""
        if self.base:
            self.store.fetch(self.base.files(filter(self.selection.may_match_suite, self.base.suites)))
        plans = [
            self._plan_suite(name, origin, reference)
            for name, origin in sorted(self._origins().items())
            if self.selection.may_match_suite(name)
        ]
        if not any(plans):
            raise GoldenError(f"no case matches {str(self.selection) or 'what was asked'} in {self.store}")
        return list(filter(None, plans))

    def _plan_suite(self, name: str, origin: _Origin, reference: Reference) -> SuitePlan | None:
        source, declaration = origin
        old = stored_cases(self.store, self.base, name)
        selected = [case for case in old if self.selection.match(case.id)]
        if name in self.removed:
            fresh = []
        elif name in self.models:
            # Its cases are of one file, so they change together.
            made = self.models[name](reference)
            if not any(self.selection.match(case.id) for case in (*old, *made.cases)):
                return None
            return plan_suite(name, old, made, self.policy, take_moved=self.take_moved, old_source=source)
        elif source == BUILTIN:
            fresh = self._made(declaration, Selection(self.builtin_patterns), reference)
        elif str(source.get("file")) in self.declarations:
            fresh = self._made(declaration, Selection(), reference)
        else:
            fresh = list(_refreshed(selected, reference))
            if source["kind"] == "model" and not source.get(RESETS_STATE):
                # A suite from an earlier release lacks these.
                ids = {case.id for case in old}
                fresh += [case for case in sequences(selected, reference) if case.id not in ids]
        if not fresh and not selected:
            return None
        others = [case for case in old if not self.selection.match(case.id)]
        return plan_suite(
            name, old, SuiteContents([*fresh, *others], source), self.policy, take_moved=self.take_moved
        )

    def _made(self, declaration: Declaration | None, taken: Selection, reference: Reference) -> list[Case]:
        def wanted(case_id: str) -> bool:
            return self.selection.match(case_id) and taken.match(case_id)

        if not declaration:
            return []
        case_ids = (f"{declaration.suite}/{name}" for name, _, _ in declaration.recipes())
        if not any(map(wanted, case_ids)):
            return []
        return [case for case in make_cases(declaration, reference) if wanted(case.id)]
