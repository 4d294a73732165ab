"""What the release of format 2 stored opens whole, and is decided as it was."""

import json
import shutil
from pathlib import Path

import pytest

from armnn_runner.runs.record import deviations
from armnn_runner.runs.runfile import read_run

FILES = Path(__file__).with_name("format_2")
THEN = {
    "detector/sample-0": "pass",
    "fused/sample-0": "mismatch",
    "hidden/sample-0": "pass",
    "padded/sample-0": "mismatch",
    "scores/sample-0": "pass",
}


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(FILES / "store", tmp_path / "store")


def test_a_run_keeps_its_verdicts_under_its_own_policy_and_under_todays(cli):
    (cli.folder / "p.toml").write_text("[[rule]]\nslower = 2")
    cli("merge", FILES / "parser.h5", FILES / "parser.h5", "-o", "rewritten.h5", code=None)
    for run in (FILES / "parser.h5", "rewritten.h5"):
        assert cli.statuses(run) == cli.statuses(run, "--policy", "p.toml") == THEN
        fused = next(
            each for each in cli.report(run, "--policy", "p.toml")["results"] if "fused" in each["case"]
        )
        assert fused["failures"][0]["summary"] == "85 of 144 elements are off the golden by up to 40 steps"


def test_evidence_is_verified(cli):
    cli("verify", FILES / "evidence.zip", "--signers", FILES / "allowed_signers")


def test_a_suite_gets_the_stepwise_check_and_the_same_bits_are_no_regression(cli, store):
    cli("store", "verify", "--store", store)
    cli("update-goldens", "--store", store, "--check")
    done = cli("run", "--target", "pyarmnn-23.08", "--store", store, "-o", "new.h5", code=1)
    assert cli.statuses("new.h5") == {**THEN, "hidden/sample-0": "mismatch"}
    assert "hidden/sample-0 on CpuRef: mismatch: wrong values, first from operator 1 PAD" in done.stdout
    for pair in ((FILES / "parser.h5", "new.h5"), ("new.h5", FILES / "parser.h5")):
        # A model of the user's that is wrong rejects, though it is no worse.
        changes = json.loads(cli("compare", *pair, "--format", "json", code=1).stdout)["changes"]
        assert {each["change"] for each in changes} == {"still_failing"}


def test_a_run_is_explained_from_the_tensors_that_it_kept(cli, store):
    done = cli("explain", "padded/sample-0", "--run", FILES / "delegate.h5", "--store", store, code=1)
    assert "FAULT in operator 1 PAD. Right alone: 2 of the other 2." in done.stdout


def test_a_detectors_boxes_of_equal_score_are_matched_in_any_order():
    goldens = read_run(FILES / "parser.h5").records["detector/sample-0", "CpuRef"].goldens
    boxes, *others = wanted = [each.values for each in goldens]

    def error(order):
        return deviations([boxes[:, :, [*order, *range(2, 10)]], *others], wanted, goldens)[0].worst

    assert error([1, 0]) == 0
    assert error([0, 0]) > 0.1 and error([0, 2]) > 0.1
