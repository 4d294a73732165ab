"""Whose fault a wrong output is."""

import pytest

from armnn_golden.diff import SAME
from armnn_golden.policy import Policy
from armnn_runner.runs.record import TwinCheck
from armnn_runner.verdicts.expectations import Expectations
from armnn_runner.verdicts.judge import judge
from armnn_runner.worker.messages import OperatorError, Stepwise
from made_up_runs import GOLDEN, POLICY, attempt, record, spoilt


def judged(output, operator="add", nested=0, host=None):
    attempts = (attempt(output=output, delegated=())._replace(nested=nested),)
    without = None if host is None else attempt(output=host, delegated=())
    return judge(record(f"{operator}/one", attempts=attempts, without_delegate=without), Policy(POLICY), {})


@pytest.mark.parametrize(
    ("output", "how", "status"),
    [
        (GOLDEN, {}, "unsupported"),
        (spoilt(9), {}, "host_error"),
        (spoilt(9), {"host": GOLDEN}, "mismatch"),
        (GOLDEN, {"operator": "if", "nested": 1}, "partial"),
        (spoilt(9), {"operator": "if"}, "mismatch"),
        (spoilt(9), {"operator": "if", "nested": 1, "host": GOLDEN}, "mismatch"),
        (spoilt(9), {"operator": "if", "host": spoilt(9)}, "host_error"),
    ],
)
def test_a_wrong_output_is_never_unsupported(output, how, status):
    assert judged(output, **how).status == status


def test_a_declined_model_whose_golden_overrules_tflite_is_just_unsupported():
    usual = attempt(output=spoilt(9), delegated=())._replace(to_reference=(SAME,))
    made = record("conv/hybrid", attempts=(usual,))
    made = made._replace(case=made.case._replace(source="oracle"))
    assert judge(made, Policy(POLICY), {}).status == "unsupported"
    assert judge(made._replace(attempts=(usual._replace(nested=1),)), Policy(POLICY), {}).status == "mismatch"


def test_expecting_a_decline_excuses_tflites_fault_but_not_arm_nns():
    (entry,) = Expectations(
        [("x", '[[expect]]\ncases = "*"\nstatus = "unsupported"\nreason = "No."')]
    ).entries
    assert entry.allows(judged(spoilt(9)))
    assert not entry.allows(judged(spoilt(9), host=GOLDEN))


@pytest.mark.parametrize(
    ("failed_node", "host", "status"),
    [
        (
            "1 (PAD)",
            attempt("error", delegated=(), message="Node number 0 (NEG) failed to invoke."),
            "host_error",
        ),
        ("1 (PAD)", attempt("crash", delegated=()), "host_error"),
        ("1 (PAD)", attempt(delegated=()), "error"),
        ("2 (TfLiteArmNnDelegate)", attempt("crash", delegated=()), "error"),
    ],
)
def test_a_kernel_of_tflites_that_fails_beside_the_delegate_is_not_arm_nns_fault(failed_node, host, status):
    failed = attempt("error", delegated=(0,), message=f"Node number {failed_node} failed to invoke.")
    made = record("neg/pad", attempts=(failed,), without_delegate=host)
    assert judge(made, Policy(POLICY), {}).status == status


@pytest.mark.parametrize(
    ("by_arm_nn", "by_reference", "status"),
    [
        (spoilt(0.1000001), GOLDEN, "mismatch"),
        (spoilt(0.1000001), spoilt(9), "host_error"),
        (spoilt(-9), spoilt(9), "mismatch"),
    ],
    ids=["the reference is right", "only the reference is wrong", "both are wrong"],
)
def test_a_live_reference_that_is_off_the_golden_accuses_no_one(by_arm_nn, by_reference, status):
    accused = OperatorError((1,), "ADD", "elementwise", "float32", False, True, ((8.9, 9.0, 0),), 9.0)
    measured = attempt(output=by_arm_nn)._replace(stepwise=Stepwise((accused,), 2), twin=TwinCheck())
    made = record("m/sample-0", attempts=(measured,), reference=attempt(output=by_reference, delegated=()))
    result = judge(made._replace(case=made.case._replace(tolerance="model")), Policy(POLICY), {})
    assert (result.status, bool(result.unchecked)) == (status, status == "host_error")
