"""Checks evidence, and makes its decision again from nothing but what was signed."""

from dataclasses import dataclass
from pathlib import Path

from armnn_golden.policy import Policy
from armnn_golden.storage.sealed import parsing
from armnn_runner.evidence.archive import Evidence, open_evidence
from armnn_runner.runs.recorded_policy import strictest
from armnn_runner.runs.runfile import parse_run
from armnn_runner.signoff.compare import Comparison, compare
from armnn_runner.signoff.waivers import parse_waivers


@dataclass(frozen=True)
class Verification:
    path: Path
    evidence: Evidence
    comparison: Comparison
    """As this release of the tool makes it."""

    @property
    def agrees(self) -> bool:
        return self.comparison.decision == self.evidence.statement.decision

    @property
    def approved(self) -> bool:
        return self.agrees and self.comparison.approved


def verify(path: Path, signers: Path) -> Verification:
    evidence = open_evidence(path, signers)
    statement, roles, sources = evidence.statement, evidence.statement.roles, evidence.sources
    with parsing(path):
        policies = [
            Policy((sources[name].name, sources[name].text) for name in names) for names in roles.policies
        ]
        base, candidate = parse_run(sources[roles.base]), parse_run(sources[roles.candidate])
        waivers = parse_waivers(sources[roles.waivers]) if roles.waivers else None
    comparison = compare(
        base,
        candidate,
        policy=strictest(policies),
        waivers=waivers,
        backends=statement.backends,
        today=statement.date,
    )
    return Verification(path, evidence, comparison)
