"""A set of changes to a model, and the file that they make of it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from armnn_generator.tflite.extract import promoted
from armnn_generator.tflite.flatbuffer import operator_name, pack
from armnn_generator.workaround.editing import Editor, Site, with_attachments
from armnn_generator.workaround.keep_off import keep_off, keep_off_from
from armnn_generator.workaround.original import NotRewritten, Original
from armnn_generator.workaround.rewrites import REWRITES
from armnn_golden.case import Case
from armnn_golden.diff import identical
from armnn_golden.policy import load_policy
from armnn_runner.execution.reference import ReferenceFailed
from armnn_runner.faults.declared import Fault, declared_faults


class Remedy(NamedTuple):
    """What is done to one operator, and why."""

    status: str
    """Of the model, when the operator was blamed."""
    fault: Fault | None
    rewrite: str = ""
    """Empty if it is kept off."""
    is_certain: bool = False
    """Whether the stepwise check found that very operator wrong."""


@dataclass(frozen=True, eq=False)
class Fix:
    original: Original
    changes: Mapping[Site, Remedy] = field(default_factory=dict)
    kept_off_from: int | None = None
    """The operator from which on all of the main subgraph is kept off. It is among the changes."""

    def with_change(self, site: Site, change: Remedy) -> "Fix":
        return replace(self, changes={**self.changes, site: change})

    def without(self, site: Site) -> "Fix":
        return replace(self, changes={each: change for each, change in self.changes.items() if each != site})

    @property
    def has_rewrites(self) -> bool:
        return any(change.rewrite for change in self.changes.values())

    @cached_property
    def root(self) -> Any:
        """The schema's ModelT. Raises NotRewritten."""
        editor = Editor(self.original.network.root)
        for site, change in sorted(self.changes.items()):
            for node in editor.nodes_at(site) if change.rewrite else ():
                REWRITES[change.rewrite](editor, self.original, site.operator, node)
        if self.has_rewrites:
            editor.drop_unread()
        for site, change in sorted(self.changes.items()):
            if not change.rewrite and not self.is_behind_the_cut(site):
                keep_off(editor, site)
        if self.kept_off_from is not None:
            keep_off_from(editor, self.kept_off_from)
        return editor.root

    def keeps_off(self, site: Site) -> bool:
        return (site in self.changes and not self.changes[site].rewrite) or self.is_behind_the_cut(site)

    def is_behind_the_cut(self, site: Site) -> bool:
        return self.kept_off_from is not None and site.subgraph == 0 and site.operator >= self.kept_off_from

    @cached_property
    def content(self) -> bytes:
        original = self.original.network.content
        is_changed = self.changes or self.kept_off_from is not None
        return with_attachments(self.root, original) if is_changed else original

    def entry_point(self, subgraph: int) -> Any:
        """The ModelT that the cases of that subgraph run."""
        return promoted(self.root, subgraph) if subgraph else self.root

    @cached_property
    def cases(self) -> dict[str, tuple[int, Case]]:
        """The original's, with this model in its place. By id, each with the subgraph of its entry point."""
        found, rounds = {}, self.original.network.any_rounds
        for subgraph, cases in self.original.cases.items():
            root = self.entry_point(subgraph)
            model = pack(root) if subgraph else self.content
            codes = (root.operatorCodes[node.opcodeIndex] for node in root.subgraphs[0].operators)
            operators = tuple(map(operator_name, codes))
            for case in cases:
                if self.has_rewrites and len(operators) > 1 and case.tolerance != "exact":
                    case = replace(case, tolerance="quantized-model" if rounds else "model")
                found[case.id] = subgraph, replace(case, model=model, operators=operators)
        return found

    def rewritten(self, site: Site, change: Remedy) -> "Fix | None":
        """With the first rewrite that is declared for such an operator, and changes no answer."""
        profile = self.original.profiles[site.subgraph][site.operator]
        declared = (each.rewrite for each in declared_faults().values() if each.is_triggered_by(profile))
        for rewrite in dict.fromkeys(filter(None, declared)) if site.subgraph == 0 else ():
            fix = self.with_change(site, change._replace(rewrite=rewrite))
            try:
                if fix.is_equal_on_the_reference(samples=1):
                    return fix
            except NotRewritten:
                continue
        return None

    def is_equal_on_the_reference(self, samples: int | None = None) -> bool:
        """Bit for bit. Only a rewrite may round a float in another way."""
        reference, policy = self.original.reference, load_policy()
        for case in (case for cases in self.original.cases.values() for case in cases[:samples]):
            models = case.model, self.cases[case.id][1].model
            before, after = reference.each([(model, case.inputs, case.state) for model in models])
            if isinstance(before, ReferenceFailed):
                continue
            if isinstance(after, ReferenceFailed):
                return False
            as_before = replace(case, outputs=before, tolerance="model")
            is_close = self.has_rewrites and policy.accepts(as_before, after)
            if not (is_close or all(map(identical, before, after))):
                return False
        return True
