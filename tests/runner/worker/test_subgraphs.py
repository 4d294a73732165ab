"""What Arm NN runs inside other subgraphs counts, and a failure there or anywhere has a cause."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest

import subgraph_models as models
from armnn_golden.errors import GoldenError
from armnn_runner.execution.open_target import RunSettings, open_target
from armnn_runner.targets import install
from armnn_runner.targets.install.host import find_arch
from samples import relu


def under_litert(target):
    """In this environment's Python, on the C library that the delegate was built for."""
    sysroot = install.cache.root() / "parts" / f"trixie-{find_arch().debian}"
    (loader,) = sysroot.glob("usr/lib/*/ld-linux-*.so.*")
    libraries = f"{loader.parent}:{sysroot / 'armnn'}"
    start = [loader, "--library-path", libraries, "--argv0", sys.executable, Path(sys.executable).resolve()]
    return replace(target, python=tuple(map(str, start)))


def result_on(target, case):
    with open_target(RunSettings(target, ["CpuRef"])) as opened:
        return opened.results([case], "CpuRef")[0]


@pytest.fixture(scope="module", params=["tflite-runtime", "ai-edge-litert"])
def result_of(request, armnn):
    target = armnn if request.param == "tflite-runtime" else under_litert(armnn)
    with open_target(RunSettings(target, ["CpuRef"])) as opened:
        assert opened.worker.hello.interpreter.startswith(request.param)
        yield lambda case: opened.results([case], "CpuRef")[0]


@pytest.mark.parametrize(
    ("case", "status", "nested"),
    [
        pytest.param(models.branch(True), "partial", 2, id="taken"),
        pytest.param(models.branch(False), "unsupported", 0, id="never taken"),
        pytest.param(models.branch(False, True, True, False), "partial", 2, id="taken in some steps"),
        pytest.param(models.wrong_branch(), "mismatch", 1, id="wrong"),
        pytest.param(models.loop(), "partial", 2, id="loop"),
    ],
)
def test_operators_count_if_they_ran(result_of, case, status, nested):
    result = result_of(case)
    assert (result.status, result.attempt.nested, result.delegated) == (status, nested, ())
    assert result.reference == "agrees"


def test_a_composite_counts(armnn):
    result = result_on(under_litert(armnn), models.composite())
    assert (result.status, result.attempt.nested, result.delegated) == ("partial", 2, ())


def test_the_parser_refuses_subgraphs_and_says_so():
    result = result_on(install.install("pyarmnn-23.08"), models.branch(True))
    assert (result.status, result.attempt.nested) == ("unsupported", 0)
    assert "only supports 1 subgraph" in result.attempt.message


@pytest.mark.parametrize(("in_branch", "place"), [(False, "1 (WHERE)"), (True, "1 of subgraph 2")])
def test_a_dynamic_tensor_is_named(result_of, in_branch, place):
    result = result_of(models.dynamic(in_branch))
    assert result.status == "error"
    assert result.attempt.message.startswith(
        f"the delegate could not be applied: tensor 2 'found', an output of operator {place}, is dynamic"
    )


# Starts the worker with one call of the real interpreter replaced, since no model makes these fail mutely.
MUTE = """
import sys, tflite_runtime.interpreter
def mute(*arguments):
    raise {error}()
tflite_runtime.interpreter.Interpreter.{call} = mute
exec(sys.argv[2])
"""


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        ("allocate_tensors", "RuntimeError", "loading the model failed: mute() raised RuntimeError"),
        ("invoke", "ValueError", "running the model failed: mute() raised ValueError"),
        ("invoke", "MemoryError", "out of memory while running the model"),
    ],
)
def test_an_exception_without_text_gets_a_cause(armnn, call, error, cause):
    target = replace(armnn, python=(*armnn.python, "-c", MUTE.format(call=call, error=error)))
    with pytest.raises(GoldenError) as refusal:
        result_on(target, relu("s/one"))
    assert cause in str(refusal.value)


@pytest.mark.parametrize("where", ["input", "output", "intermediate"])
def test_an_empty_tensor_is_no_failure(result_of, where):
    result = result_of(models.empty(where))
    assert (result.status, result.delegated, result.reference) == ("partial", (0,), "agrees")


def test_an_empty_operand_gets_arm_nns_own_answer(result_of):
    assert result_of(models.empty_operand("CONCATENATION")).status == "unsupported"
    assert "Unspecified dimension" in result_of(models.empty_operand("RELU")).attempt.message


@pytest.mark.parametrize("operator", ["CONCATENATION", "RELU"])
def test_the_parser_runs_an_empty_operand(operator):
    assert result_on(install.install("pyarmnn-23.08"), models.empty_operand(operator)).status == "pass"
