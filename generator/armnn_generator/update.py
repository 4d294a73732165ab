"""Makes a store's suites again from what they were made from, and plans the difference."""

import runpy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from armnn_generator.catalogue import builtin_suites, make_cases
from armnn_generator.declaration import Declaration
from armnn_generator.plan import SuitePlan, plan_suite, stored_cases
from armnn_golden.case import Case
from armnn_golden.errors import GoldenError
from armnn_golden.manifest import BUILTIN, Manifest
from armnn_golden.patterns import Selection
from armnn_golden.policy import Policy, load_policy
from armnn_golden.store import Store
from armnn_golden.storewriter import Suite
from armnn_runner.reference import Reference, ReferenceFailed

DECLARED = {"kind": "declared"}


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
    """The cases with today's reference outputs for their stored models and inputs."""
    asked = [case for case in cases if case.source == "reference"]
    for case, outputs in zip(
        asked, reference.each([(c.model, c.inputs, c.state) for c in asked]), strict=True
    ):
        if isinstance(outputs, ReferenceFailed):
            raise GoldenError(f"case {case.id}: {outputs}")
        yield replace(case, outputs=outputs, made_by=reference.name)
    yield from (case for case in cases if case.source != "reference")


@dataclass(frozen=True)
class Update:
    store: Store
    base: Manifest | None
    selection: Selection = field(default_factory=Selection)
    declarations: Sequence[Declaration] = ()
    add_builtin: bool = False
    take_moved: bool = False
    policy: Policy = field(default_factory=load_policy)

    @property
    def builtin_patterns(self) -> tuple[str, ...]:
        """The built-in cases that the store has after the update. -k adds to a store that has some."""
        before = self.base.builtin_patterns if self.base else ()
        if self.add_builtin or not (self.base or self.declarations):
            return (*before, *(self.selection.typed or ["*"]))
        return (*before, *self.selection.typed) if before else ()

    def plan(self) -> list[SuitePlan]:
        """A plan for each suite with a selected case, changed or not."""
        sources = self.base.sources if self.base else {}
        declared = {each.suite: each for each in self.declarations}
        builtin = builtin_suites() if self.builtin_patterns else {}
        for name in declared:
            if sources.get(name, BUILTIN if name in builtin else DECLARED) != DECLARED:
                raise GoldenError(
                    f"{self.store} has a suite {name} of another origin; give yours another name"
                )
        names = {*declared, *builtin, *(self.base.suites if self.base else ())}
        with Reference() as reference:
            plans = [
                self._plan_suite(name, declared, builtin, reference)
                for name in sorted(filter(self.selection.may_match_suite, names))
            ]
        if not any(plans):
            raise GoldenError(f"no case matches {self.selection or 'the store'} in {self.store}")
        return list(filter(None, plans))

    def _plan_suite(
        self,
        name: str,
        declared: Mapping[str, Declaration],
        builtin: Mapping[str, Declaration],
        reference: Reference,
    ) -> SuitePlan | None:
        old = stored_cases(self.store, self.base, name)
        selected = [case for case in old if self.selection.match(case.id)]
        source = DECLARED if name in declared else BUILTIN
        if self.base and name in self.base.suites:
            source = self.base.sources.get(name, {"kind": "stored"})
        if name in declared or source == BUILTIN:
            taken = Selection(() if name in declared else self.builtin_patterns)
            fresh = self._made(declared.get(name) or builtin.get(name), taken, reference)
        else:
            fresh = list(_refreshed(selected, reference))
        if not fresh and not selected:
            return None
        others = [case for case in old if not self.selection.match(case.id)]
        return plan_suite(
            name, old, Suite([*fresh, *others], source), self.policy, take_moved=self.take_moved
        )

    def _made(self, declaration: Declaration | None, taken: Selection, reference: Reference) -> list[Case]:
        def wanted(case_id: str) -> bool:
            return self.selection.match(case_id) and taken.match(case_id)

        if not declaration or not any(
            wanted(f"{declaration.suite}/{n}") for n, _, _ in declaration.recipes()
        ):
            return []
        return [case for case in make_cases(declaration, reference) if wanted(case.id)]
