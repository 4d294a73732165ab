"""Changes a model by what a run file says of it, for a board that cannot be reached. Nothing is proven."""

from dataclasses import replace

from armnn_generator.workaround.blame import blamed, remedy_for
from armnn_generator.workaround.editing import Site
from armnn_generator.workaround.finding import Found, can_be_kept_off
from armnn_generator.workaround.fix import Fix, Remedy
from armnn_generator.workaround.original import Original
from armnn_golden.errors import GoldenError
from armnn_runner.runs.models import is_as_shipped
from armnn_runner.runs.run import Run
from armnn_runner.targets.front_end import front_end_named
from armnn_runner.verdicts.gate import decide
from armnn_runner.verdicts.judge import RIGHT, Result
from armnn_runner.verdicts.known_faults import faults_in, path_of_cut


def from_run(original: Original, run: Run, suite: str, backends: tuple[str, ...]) -> Found:
    asked = {(suite, backend) for backend in backends or run.environment.backends}
    results = [each for each in decide(run).results if (each.record.case.suite, each.record.backend) in asked]
    shipped = [each for each in results if is_as_shipped(each.record.case)]
    if not shipped or any(each.status == "missing" for each in shipped):
        raise GoldenError(
            f"the run has not all results of {suite} on {' or '.join(backends) or 'its backends'}"
        )
    unchanged = Fix(original)
    failure = next((each for each in shipped if each.status not in RIGHT), None)
    if failure is None:
        return Found(unchanged, shipped, None)
    fix, falls_back = unchanged, front_end_named(run.environment.front_end).falls_back
    for site, remedy in _blamed(unchanged, run, results).items():
        fix = _changed(fix, site, remedy, falls_back)
    is_usable = fix.changes and fix.is_equal_on_the_reference()
    return Found(fix, (), None) if is_usable else Found(unchanged, shipped, failure)


def _blamed(unchanged: Fix, run: Run, results: list[Result]) -> dict[Site, Remedy]:
    """A model that crashes shows only its first fault, but its one-operator cases show the others."""
    original, found = unchanged.original, dict[Site, Remedy]()
    falls_back = front_end_named(run.environment.front_end).falls_back
    for result in results:
        case, faults = result.record.case, faults_in(run.environment, result.record.backend)
        path = path_of_cut(case.id)
        if result.status in RIGHT or (result.status == "unsupported" and falls_back):
            continue
        sites = [Site(0, path[0])] if len(path) == 1 and len(original.cases) == 1 else []
        if not path and case.id in unchanged.cases:
            root = unchanged.entry_point(unchanged.cases[case.id][0])
            named = dict(blamed(original, faults, result, root))
            found = named | found
            every = [Site(0, index) for index in range(len(original.profiles[0]))]
            is_telling = falls_back and not original.network.is_single
            unnamed = [] if named else every
            sites = [s for s in unnamed if not is_telling or remedy_for(original, faults, result, [s]).fault]
        found = {site: remedy_for(original, faults, result, [site]) for site in sites} | found
    return found


def _changed(fix: Fix, site: Site, remedy: Remedy, falls_back: bool) -> Fix:
    """A rewrite may meet another fault, which would cost another trip. So it is the second choice here."""
    stops_any_delegate = remedy.fault is not None and remedy.fault.id == "dynamic-shape"
    if falls_back and not stops_any_delegate and can_be_kept_off(fix.original, site):
        return fix.with_change(site, remedy)
    if rewritten := fix.rewritten(site, remedy):
        return rewritten
    if falls_back and stops_any_delegate and site.subgraph == 0 and fix.kept_off_from is None:
        return replace(fix, kept_off_from=site.operator).with_change(site, remedy)
    return fix
