"""What users feed their models, what is made up without that, and what they expect back."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import user_models as models
from armnn_generator.authoring.dtypes import f32, i8, i32, u8
from armnn_generator.tflite.flatbuffer import read_model
from armnn_golden.errors import GoldenError

A = np.arange(6, dtype=np.float32).reshape(2, 3)
B = np.full((2, 3), 0.25, np.float32)
PAIR = {"input_0": A, "input_1": B}


@pytest.mark.parametrize(
    ("names", "given"),
    [
        (("x", "y"), {"y": B, "x": A}),
        (("x", "y"), {"input_1": B, "x": A}),
        (("input_1", "input_2"), {"input_1": A, "input_2": B}),
        (("input_1", "input_2"), PAIR),
        (("x", "y"), {"x": A.astype(np.int64), "y": np.asfortranarray(B.astype(">f8"))}),
    ],
)
def test_inputs_go_by_name_or_position(make, names, given):
    case = make(models.renamed(models.subtraction(), *names), inputs=given)["sample-0"]
    assert case.outputs[0].tolist() == [(A - B).tolist()]
    assert case.inputs[1].dtype == np.float32


def test_a_folder_gives_samples_in_natural_order(make, tmp_path):
    for number in (10, 2, 1):
        np.save(tmp_path / f"take {number}.npy", np.full((1, 4, 4, 3), number / 10))
    (tmp_path / "notes.txt").write_text("not a sample")
    cases = make(models.classifier(), inputs=tmp_path)
    assert [round(case.inputs[0].max() * 10) for case in cases.values()] == [1, 2, 10]
    assert list(cases) == ["sample-0", "sample-1", "sample-2"]


@pytest.mark.parametrize(
    ("dtype", "given", "how", "words"),
    [
        (f32, {"input_0": A, "other": B}, {}, r"no 'other'; it has input_0 float32\[2, 3\]"),
        (f32, {"input_0": A}, {}, "also wants input_1"),
        (f32, A, {}, "one unnamed array"),
        (f32, {**PAIR, "input_1": B.T}, {}, r"shape \[3, 2\], but the model wants input_1 float32\[2, 3\]"),
        (f32, {"input_0": A[None], "input_1": B[None]}, {}, "--steps"),
        (f32, PAIR, {"steps": True}, "after a leading axis of steps"),
        (f32, {"input_0": A[None], "input_1": np.stack([B, B])}, {"steps": True}, "numbers of steps"),
        (f32, {**PAIR, "input_1": np.full((2, 3), 1e300)}, {}, "float64 values do not convert"),
        (f32, {**PAIR, "input_1": B.astype(str)}, {}, "do not convert"),
        (i32, {**PAIR, "input_1": np.full((2, 3), 2**40)}, {}, "int64 values do not convert .* int32"),
        (i8, PAIR, {}, "quantize them with scale"),
        (u8, {**PAIR, "input_1": np.full((2, 3), -1, np.int8)}, {}, "int8 values do not convert"),
    ],
)
def test_wrong_inputs_are_refused_with_what_the_model_wants(make, dtype, given, how, words):
    with pytest.raises(GoldenError, match=words):
        make(models.renamed(models.subtraction(dtype), "", ""), inputs=given, **how)


class _Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.mkdir, ()


def test_nothing_is_unpickled(make, tmp_path):
    trap = np.array([_Trap(tmp_path / "sprung")])
    np.save(tmp_path / "a.npy", trap)
    np.savez(tmp_path / "b.npz", input_0=trap)
    (tmp_path / "c.npy").write_bytes(pickle.dumps(trap))
    for name in ("a.npy", "b.npz", "c.npy"):
        with pytest.raises(GoldenError, match=f"{name}: .*pickle"):
            make(models.classifier(), inputs=tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_every_truncation_of_a_model_or_its_inputs_is_refused(make, tmp_path):
    model, file = models.subtraction(), tmp_path / "in.npz"
    for size in range(0, len(model) - 8, 7):
        with pytest.raises(GoldenError):
            make(model[:size], inputs=PAIR)
    np.savez(file, **PAIR)
    whole = file.read_bytes()
    for size in range(0, len(whole) - 1, 13):
        file.write_bytes(whole[:size])
        with pytest.raises(GoldenError, match=r"in\.npz"):
            make(model, inputs=file)


def test_listed_constants_variables_and_gaps_need_no_values(make, statuses):
    def list_operands(root, graph):
        graph.inputs = graph.operators[0].inputs

    model, x = models.edited(models.recurrent(), list_operands), np.ones((1, 3, 5))
    cold = make(model, inputs=x)["sample-0"]
    warm = make(model, inputs={"input_0": x, "input_18": np.ones((1, 4))}, per_operator=True)
    assert -1 in read_model(model).inputs
    assert not np.allclose(cold.outputs[0], warm["sample-0"].outputs[0])
    assert set(statuses({"cold": replace(cold, id="m/cold"), **warm}).values()) == {"pass"}
    with pytest.raises(GoldenError, match="is a constant"):
        make(model, inputs={"input_0": x, "input_1": np.zeros((4, 5))})


def test_made_up_inputs_are_seeded_and_differ(make, warnings):
    first, again = make(models.classifier()), make(models.classifier())
    hashes = [case.content_hash() for case in first.values()]
    assert hashes == [case.content_hash() for case in again.values()]
    assert len(set(hashes)) == 4
    assert not warnings


@pytest.mark.parametrize("index_type", [i32, f32])
def test_made_up_indices_are_valid_and_varied(make, index_type):
    fed = np.concatenate([case.inputs[0] for case in make(models.embedding(index_type)).values()])
    assert len(fed) == 4
    assert set(fed.flat) == set(range(7))


def test_made_up_inputs_suit_the_model(make):
    t = models.Net()
    logarithms = make(t.model(t.log(t.input(9, span=(1, 2))))).values()
    assert len(logarithms) == 4
    assert all(np.isfinite(case.outputs[0]).all() for case in logarithms)
    assert make(models.wrapped(i8))["sample-0"].inputs[0].max() > 80


def test_weak_outputs_get_a_warning(make, warnings):
    make(models.classifier(), inputs=np.random.default_rng(0).normal(size=(1, 4, 4, 3)) * 1e4)
    assert ["saturated" in line for line in warnings] == [True]
    t = models.Net()
    make(t.model(t.mul(t.input(4), t.tensor([0.0], constant=True))), inputs=np.ones(4))
    assert "does not vary" in warnings[1]
    make(models.subtraction(), inputs=PAIR)
    assert len(warnings) == 2


def test_rounded_expected_values_are_checked_but_not_kept(make):
    case = make(models.subtraction(), inputs=PAIR, expected={"output_0": A - B + 0.004})["sample-0"]
    assert (case.source, case.outputs[0].tolist()) == ("reference", [(A - B).tolist()])


def test_a_disagreement_needs_a_reason_or_a_wider_tolerance(make):
    model, how = models.subtraction(), {"inputs": PAIR, "expected": A - B + np.float32(0.006)}
    with pytest.raises(GoldenError, match=r"output_0 is up to 0\.006 off .*--trust-expected"):
        make(model, **how)
    with pytest.raises(GoldenError, match="a reason"):
        make(model, **how, trust_expected=" ")
    assert make(model, **how, expected_tolerance=0.01)["sample-0"].source == "reference"
    trusted = make(model, **how, trust_expected="From the training code.")["sample-0"]
    assert (trusted.source, trusted.reason) == ("expected", "From the training code.")
    assert np.array_equal(trusted.outputs[0][0], how["expected"])


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"inputs": PAIR, "expected": A.T, "trust_expected": "why"}, "steps x shape"),
        ({"inputs": PAIR, "expected": {"output_1": A}}, "no 'output_1'"),
        ({"inputs": PAIR, "expected": {}}, "give each output once"),
        ({"inputs": PAIR, "expected": np.full((2, 3), np.nan)}, "up to inf off"),
        ({"inputs": [PAIR, PAIR], "expected": A - B}, "2 samples of inputs, but 1"),
        ({"expected": A}, "needs the --inputs"),
    ],
)
def test_expected_values_that_fit_nothing_are_refused(make, how, words):
    with pytest.raises(GoldenError, match=words):
        make(models.subtraction(), **how)


def test_trusted_values_stand_in_for_a_reference_that_fails(make):
    how = {"inputs": np.full((1, 10), 99)}
    with pytest.raises(GoldenError, match="on sample 0, the reference interpreter failed"):
        make(models.embedding(i32), **how)
    cases = make(models.embedding(i32), **how, expected=np.zeros((10, 3)), trust_expected="Ours gives 0.")
    assert cases["sample-0"].source == "expected"


def test_output_keys_may_be_positions_or_a_signatures_names(make):
    t = models.Net()
    x = t.input(2, 3)
    model = models.signed(t.model(t.neg(x), t.abs(x)), ["x"], ["output_1", "output_0"])
    for first, second in ((-A, A), (A, -A)):
        case = make(model, inputs={"x": A}, expected={"output_0": first, "output_1": second})["sample-0"]
        assert np.array_equal(case.outputs[0][0], -A)
    with pytest.raises(GoldenError, match="output_0 is up to 10 off"):
        make(model, inputs=A, expected={"output_0": A, "output_1": A})
