"""Oracles work from a parsed model, also one that was made elsewhere."""

import json

import numpy as np
import pytest

from armnn_generator.networks.oracle import operator_tolerance, oracle_outputs, reference_fault
from armnn_generator.tflite.flatbuffer import read_model
from armnn_golden.diff import measure
from armnn_golden.policy import load_policy
from armnn_golden.storage.store import builtin_store


def stored(case_id):
    store = builtin_store()
    case = store.case(store.version(), case_id)
    return case, read_model(case.model)


@pytest.mark.parametrize(
    "case_id",
    [
        "conv_2d/same_strided-int8",
        "conv_2d/float16_weights-float32",
        "lstm/steps-cifg+peephole-float32",
        "split_v/infer_middle-int8",
        "graphs/attention_block-float32",
    ],
)
def test_the_oracles_confirm_a_golden_from_its_model_alone(case_id):
    case, model = stored(case_id)
    assert load_policy(None).accepts(case, oracle_outputs(model, case.inputs, case.state))


@pytest.mark.parametrize("case_id", ["fully_connected/hybrid-float32", "lstm/integer-int8"])
def test_no_oracle_applies_where_a_kernel_rounds_on_the_way(case_id):
    case, model = stored(case_id)
    assert oracle_outputs(model, case.inputs, case.state) is None


@pytest.mark.parametrize(
    ("case_id", "tolerance"),
    [
        ("concatenation/axis=1-uint8", "exact"),
        ("concatenation/rescaled-uint8", "elementwise"),
        ("less/same_shape-int8", "exact"),
        ("mean/axis=1-int8", "accumulating"),
    ],
)
def test_a_node_has_its_operators_class_unless_it_rescales(case_id, tolerance):
    _, model = stored(case_id)
    assert operator_tolerance(model, model.nodes[0]) == tolerance


def test_faults_of_the_reference_are_known_by_operator_and_type():
    models = [stored(f"exp/rank=4-{dtype}")[1] for dtype in ("int16", "int8")]
    assert [bool(reference_fault(model, model.nodes[0])) for model in models] == [True, False]


def test_the_oracles_agree_with_independently_computed_values(test_data):
    index = json.loads((test_data / "faults/index.json").read_text())
    for name, facts in index.items():
        folder = test_data / "faults" / name
        model = read_model((folder / "model.tflite").read_bytes())
        inputs, expected = (
            {int(key.partition("_")[2]): x if facts["steps"] else x[None] for key, x in np.load(path).items()}
            for path in (folder / "inputs.npz", folder / "expected.npz")
        )
        for position, output in enumerate(oracle_outputs(model, inputs)):
            assert measure(output, expected[position]).worst <= (model.quanta[position] or 1e-5), name
