"""Finds the fewest changes with which a target gets a model right, by trying them on it."""

import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace

from armnn_generator.workaround.blame import blamed, remedy_for
from armnn_generator.workaround.editing import Site
from armnn_generator.workaround.fix import Fix, Remedy
from armnn_generator.workaround.original import Original
from armnn_golden.case import CALLING_OPERATORS
from armnn_golden.messages import Progress
from armnn_runner.execution.bisection import shortest_start
from armnn_runner.execution.open_target import OpenTarget
from armnn_runner.verdicts.judge import Result, gives_right_answers

# Inside an IF, these corrupt TFLite's heap, or mean something else. No backend computes anything for them.
_STAYING = CALLING_OPERATORS | {"SHAPE", "RANK", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE"}
# Each further one has found a sample, or a run, on which the changes were not yet enough.
_MOST_PROOFS = 20


def can_be_kept_off(original: Original, site: Site) -> bool:
    return original.profiles[site.subgraph][site.operator].operator not in _STAYING


@dataclass(frozen=True)
class Found:
    fix: Fix
    results: Sequence[Result]
    """Of every case on every backend, with the fix."""
    failure: Result | None
    """One that is still not right."""
    obstacle: Result | None = None
    """If nothing helped: how the model failed with the changes that went furthest."""


class Finder:
    def __init__(self, original: Original, opened: OpenTarget, progress: Progress) -> None:
        self._original, self._opened, self._progress = original, opened, progress
        self._falls_back = opened.settings.target.front_end.falls_back
        self._tries = 0
        self._witnesses: dict[tuple[str, str], None] = {}
        """The cases and backends that have failed. Most tries run only those."""
        self._rewritten: set[Site] = set()
        self._obstacle: Result | None = None
        self._sites = [
            Site(number, index)
            for number, graph in enumerate(original.profiles)
            for index in range(len(graph))
        ]

    def find(self) -> Found:
        """If nothing helps, what is found is the unchanged model with its failure."""
        unchanged = found = self._proved(Fix(self._original))
        for _ in range(_MOST_PROOFS):
            if not found.failure:
                return found if found is unchanged or found.fix.is_equal_on_the_reference() else unchanged
            right = self._put_right(found.fix, found.failure)
            if right is None:
                return replace(unchanged, obstacle=self._obstacle)
            found = self._proved(self._fewest(right))
        return unchanged

    def _is_right(self, result: Result) -> bool:
        runner = self._opened.runner(result.record.backend)
        return gives_right_answers(result, runner.policy, runner.options)

    def _proved(self, fix: Fix) -> Found:
        cases = [case for _, case in fix.cases.values()]
        results = [each for backend in self._opened.backends for each in self._opened.results(cases, backend)]
        return Found(fix, results, next((each for each in results if not self._is_right(each)), None))

    def _failure(self, fix: Fix) -> Result | None:
        self._tries += 1
        self._progress("Trying changes", self._tries, 0)
        results = (
            self._opened.results([fix.cases[case][1]], backend)[0] for case, backend in self._witnesses
        )
        return next((each for each in results if not self._is_right(each)), None)

    def _put_right(self, fix: Fix, first: Result) -> Fix | None:
        """Each round changes another operator, or gives up a rewrite, so this ends."""
        self._witnesses[first.record.key] = None
        failure: Result | None = first
        while failure:
            better = self._next(fix, failure)
            if better is None:
                self._obstacle = failure
                return None
            fix, failure = better, self._failure(better)
        return fix

    def _next(self, fix: Fix, failure: Result) -> Fix | None:
        faults = self._opened.known_faults(failure.record.backend)
        root = fix.entry_point(fix.cases[failure.record.case.id][0])
        better = fix
        for site, remedy in dict(blamed(self._original, faults, failure, root)).items():
            better = self._changed(better, site, remedy) or better
        if better is not fix:
            return better
        if self._falls_back and (first := self._first_to_fail(fix)) is not None:
            return self._changed(fix, first, remedy_for(self._original, faults, failure, [first]))
        for site in self._sites:
            remedy = remedy_for(self._original, faults, failure, [site])
            if site not in self._rewritten and (rewritten := self._rewrite(better, site, remedy)):
                better = rewritten
        if better is not fix:
            return better
        return self._cut(fix, failure) if self._falls_back and fix.kept_off_from is None else None

    def _rewrite(self, fix: Fix, site: Site, remedy: Remedy) -> Fix | None:
        self._rewritten.add(site)
        return fix.rewritten(site, remedy)

    def _changed(self, fix: Fix, site: Site, remedy: Remedy) -> Fix | None:
        """An operator is rewritten if it can be. If it is blamed again, it is kept off."""
        earlier = fix.changes.get(site)
        if site not in self._rewritten and (rewritten := self._rewrite(fix, site, remedy)):
            return rewritten
        if fix.keeps_off(site) or not (self._falls_back and can_be_kept_off(self._original, site)):
            return None
        return fix.with_change(site, (earlier or remedy)._replace(rewrite=""))

    def _first_to_fail(self, fix: Fix) -> Site | None:
        """Gives the backend more and more of the model. None if it fails with nothing on the backend."""
        on = self._still_on(fix)
        if not on or self._fails_without(fix, on):
            return None
        return shortest_start(on, lambda start: self._fails_without(fix, on[len(start) :]))[-1]

    def _still_on(self, fix: Fix) -> list[Site]:
        return [
            site for site in self._sites if not fix.keeps_off(site) and can_be_kept_off(self._original, site)
        ]

    def _fails_without(self, fix: Fix, sites: Sequence[Site]) -> bool:
        off = dict.fromkeys(sites, Remedy("", None))
        return self._failure(replace(fix, changes={**fix.changes, **off})) is not None

    def _cut(self, fix: Fix, failure: Result) -> Fix | None:
        """For a model that TFLite gives to no delegate: keeps off its end, from as late as it can."""

        def fails(first: int) -> bool:
            return self._fails_without(replace(fix, kept_off_from=first), self._still_on(fix))

        count = len(self._original.profiles[0])
        if (first := bisect.bisect_left(range(count), True, key=fails) - 1) < 0:
            return None
        faults, site = self._opened.known_faults(failure.record.backend), Site(0, first)
        remedy = remedy_for(self._original, faults, failure, [site])._replace(is_certain=True)
        return replace(fix, kept_off_from=first).with_change(site, remedy)

    def _fewest(self, fix: Fix) -> Fix:
        """Takes back each change that the model is right without."""
        for site, remedy in list(fix.changes.items()) if len(fix.changes) > 1 else ():
            if not remedy.is_certain and self._failure(fewer := fix.without(site)) is None:
                fix = fewer
        return fix
