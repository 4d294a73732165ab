"""What a batch asks of a real worker."""

import json
import os

import pytest

import armnn_golden
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.execution.scheduler import BatchPasses
from armnn_runner.verdicts.gate import Gate
from samples import relu


@pytest.mark.parametrize(("timed", "references"), [(False, 1), (True, 4)])
def test_the_reference_runs_once_unless_it_gauges_a_time(armnn, monkeypatch, timed, references):
    case, stages = relu("s/one"), []
    with open_target(RunSettings(armnn, ["CpuRef"])) as opened:
        real = opened.worker.run
        monkeypatch.setattr(
            opened.worker, "run", lambda batch, tasks: stages.extend(batch.stages) or real(batch, tasks)
        )
        runner, passes = (
            opened.runner("CpuRef", timed=timed),
            BatchPasses(Gate(None, False, ""), 2, set(), set()),
        )
        for is_last in (False, True):
            ((record,),) = passes.records(runner, [(case.entry(), case)], is_last=is_last)
            result = runner.judge(record)
            assert (result.status, result.reference) == ("pass", "agrees")
            assert result.attempt.to_reference
            assert len(record.timing.reference) == 2 if timed else record.timing is None
    assert (stages.count("target"), stages.count("reference")) == (4, references)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs an idle core")
def test_an_idle_core_shares_the_checks_and_changes_no_result(armnn, monkeypatch):
    started, start = [], RunSettings.start_worker
    monkeypatch.setattr(RunSettings, "start_worker", lambda self: started.append(self) or start(self))
    found = []
    for check_memory, workers in ((False, 1), (None, 2)):
        started.clear()
        report = armnn_golden.run(armnn.name, select=["add/*", "abs/*"], check_memory=check_memory)
        assert report and len(started) == workers
        found.append({each["case"]: each["status"] for each in report.results})
    assert found[0] == found[1]


def test_a_board_that_allows_one_connection_needs_no_spare(cli, armnn):
    python = json.dumps(["sh", "-c", 'mkdir taken && exec "$@"', "sh", *armnn.python])
    (cli.folder / "armnn-golden.toml").write_text(
        f"[targets.board]\npython = {python}\nlibrary = '{armnn.library}'\n"
        + "".join(f"options.{name} = '{value}'\n" for name, value in armnn.options.items())
    )
    cli("run", "--target", "board", "-k", "add/*", "-k", "abs/*", "-o", "run.h5", code=None)
    assert "missing" not in cli.statuses("run.h5").values()
