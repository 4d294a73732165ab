"""The declarations, held against the built-in store and the shipped expectations."""

import json
from importlib import resources

import pytest

import armnn_golden
from armnn_golden.patterns import Selection
from armnn_golden.storage.store import builtin_store
from armnn_runner.faults.declared import REFERENCE, declared_faults
from armnn_runner.faults.traits import SEVERAL_STEPS, Profile, profiles
from armnn_runner.verdicts.expectations import Expectations
from armnn_runner.verdicts.judge import WRONG
from armnn_runner.verdicts.known_faults import faults_of

BUILDS = {
    "armnn-23.08": ("delegate", "23.08"),
    "pyarmnn-20.08": ("pyarmnn", "20.08"),
    "pyarmnn-23.08": ("pyarmnn", "23.08"),
}


@pytest.fixture(scope="module")
def operators():
    """The profiles of each built-in case."""
    store, found = builtin_store(), {}
    for file, _ in store.select(store.version(), Selection()):
        for case in file.cases():
            steps = {SEVERAL_STEPS} if case.steps > 1 else set()
            graphs = profiles(case.model, case.inputs)
            found[case.id] = [Profile(name, traits | steps) for graph in graphs for name, traits in graph]
    return found


def shipped(name):
    text = resources.files("armnn_artifacts").joinpath(f"expectations/{name}.toml").read_text()
    return Expectations([(name, text)]).entries


def test_each_case_of_a_fault_has_its_trigger(operators):
    for fault in declared_faults().values():
        cases = [case for case in operators if fault.cases.match(case)]
        assert cases or not fault.cases.patterns, fault.id
        assert [case for case in cases if not any(map(fault.is_triggered_by, operators[case]))] == [], (
            fault.id
        )


@pytest.mark.parametrize("target", BUILDS)
def test_no_case_that_passes_has_a_trigger_that_is_enough(operators, target):
    entries = [
        each for each in shipped(target) if each.statuses and "CpuRef" in (each.backends or ["CpuRef"])
    ]
    passing = [case for case in operators if not any(entry.cases.match(case) for entry in entries)]
    certain = [fault for fault in faults_of(*BUILDS[target], "CpuRef") if not fault.sometimes]
    assert len(passing) > 500 and len(certain) > 10
    triggered = [
        (fault.id, case)
        for fault in certain
        for case in passing
        if any(map(fault.is_triggered_by, operators[case]))
    ]
    assert triggered == []


@pytest.mark.parametrize("name", [*BUILDS, "armnn-23.08-arm64", "xnnpack"])
def test_each_failure_that_is_shipped_as_expected_is_a_declared_fault(name):
    summaries = {fault.summary for fault in declared_faults().values()}
    wrong = [entry for entry in shipped(name) if set(entry.statuses) & set(WRONG)]
    assert wrong and [entry.where for entry in wrong if entry.reason not in summaries] == []


def test_the_list_is_of_a_target_or_of_all(cli, armnn):
    def ids(*words):
        return {each["id"] for each in json.loads(cli("faults", "--format", "json", *words).stdout)["faults"]}

    own = ids("--target", armnn.name)
    assert "lstm-state" in own and not own & {"pack-8-bit", "acc-gather-nd", "reference-lrn"}
    assert ids() == set(declared_faults())
    assert any(REFERENCE in each["front_ends"] for each in armnn_golden.faults())
    assert "| grouped-conv | " in cli("faults", "--format", "markdown").stdout
    assert "unknown target" in cli.error("faults", "--target", "armnn-99")


def test_a_release_need_not_be_installed(cli):
    text = cli("faults", "--target", "pyarmnn-20.08", env={"ARMNN_GOLDEN_CACHE": str(cli.folder)}).stdout
    assert "pack-8-bit: " in text and "lstm-projection: " not in text
