"""Reads from a wrong result which operators of the original model to blame, and for which known fault."""

from collections.abc import Iterator, Sequence
from typing import Any

from armnn_generator.workaround.editing import Site
from armnn_generator.workaround.fix import Remedy
from armnn_generator.workaround.original import Original
from armnn_runner.faults.declared import Fault
from armnn_runner.verdicts.judge import Result
from armnn_runner.verdicts.known_faults import explaining


def site_at(root: Any, path: Sequence[int]) -> Site:
    """`root` is the edited model that ran. A path alternates operators and the subgraphs that they call."""
    site: Site = root.subgraphs[path[-2] if len(path) > 1 else 0].operators[path[-1]].site
    return site


def remedy_for(original: Original, faults: Sequence[Fault], result: Result, sites: Sequence[Site]) -> Remedy:
    suspects = [original.profiles[site.subgraph][site.operator] for site in sites]
    return Remedy(result.status, explaining(faults, result, suspects))


def blamed(
    original: Original, faults: Sequence[Fault], result: Result, root: Any
) -> Iterator[tuple[Site, Remedy]]:
    """Nothing, if the result does not tell."""
    inside = {each.measured.path[0] for each in result.wrong_operators if len(each.measured.path) > 1}
    for each in result.wrong_operators:
        path = each.measured.path
        if len(path) > 1 or path[0] not in inside:
            site = site_at(root, path)
            yield site, remedy_for(original, faults, result, [site])._replace(is_certain=True)
    for stretch in result.wrong_stretches:
        # One of them on TFLite is enough to stop a fusion, and the first is usually the cheapest.
        if sites := [site_at(root, [index]) for index in stretch.operators]:
            yield sites[0], remedy_for(original, faults, result, sites)
    if result.attempt and result.attempt.fails_from is not None:
        site = site_at(root, [result.attempt.fails_from])
        yield site, remedy_for(original, faults, result, [site])
