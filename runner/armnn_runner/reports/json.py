"""Reports as JSON."""

import dataclasses
import json

from armnn_runner.gate import Verdict


def run_json(verdict: Verdict) -> str:
    results = [
        {
            "case": result.record.case.id,
            "backend": result.record.backend,
            "operators": result.record.case.operators,
            "status": result.status,
            "reference": result.reference,
            "fallback": result.fallback,
            "message": result.attempt.message if result.attempt else "",
            **verdict.rulings[result.record.key]._asdict(),
        }
        for result in verdict.results
    ]
    environment = dataclasses.asdict(verdict.run.environment)
    return json.dumps({"format": 1, "passed": verdict.passed, "environment": environment, "results": results})
