"""Every option counts: changing it in the model puts some golden out of tolerance, without Arm NN."""

from dataclasses import replace
from functools import cache

import pytest

from armnn_generator.authoring.oracle import NoOracle, evaluate, table_of
from armnn_generator.operators import OPERATORS
from armnn_generator.tflite.flatbuffer import default_options, read_model, write_model
from armnn_golden.case import DETECTOR
from armnn_golden.policy import load_policy
from armnn_golden.storage.store import builtin_store
from armnn_runner.execution.reference import Reference, ReferenceFailed

POLICY = load_policy(None)

# The schema's default of 0 makes no valid model for these, and a refusal would prove nothing.
NEUTRAL = dict.fromkeys(
    (
        "stride_d",
        "stride_h",
        "stride_w",
        "filter_height",
        "filter_width",
        "block_size",
        "beta",
        "nms_iou_threshold",
    ),
    1,
)
# With another value of these, a model contradicts its own tensors and can only be refused.
STRUCTURAL = {
    ("SPLIT", "num_splits"),
    ("RESHAPE", "new_shape"),
    ("TRANSPOSE_CONV", "padding"),
    (DETECTOR, "num_classes"),
}

TWINS = [
    ("stride_h", "stride_w"),
    ("stride_d", "stride_h"),
    ("stride_d", "stride_w"),
    ("dilation_h_factor", "dilation_w_factor"),
    ("dilation_d_factor", "dilation_h_factor"),
    ("dilation_d_factor", "dilation_w_factor"),
    ("stride_h", "dilation_h_factor"),
    ("stride_w", "dilation_w_factor"),
    ("stride_d", "dilation_d_factor"),
    ("filter_height", "filter_width"),
    ("stride_h", "filter_height"),
    ("stride_w", "filter_width"),
    ("begin_mask", "end_mask"),
    ("ellipsis_mask", "new_axis_mask"),
    ("new_axis_mask", "shrink_axis_mask"),
    ("cell_clip", "proj_clip"),
    ("adj_x", "adj_y"),
    ("align_corners", "half_pixel_centers"),
    ("alpha", "beta"),
    ("alpha", "bias"),
    ("beta", "bias"),
]


def options_of(name):
    return default_options(table_of(OPERATORS[name]))


def listed(name):
    return {*OPERATORS[name].inert, *OPERATORS[name].uncovered}


OPTIONS = [(name, option) for name in OPERATORS for option in options_of(name) if option not in listed(name)]
SWAPS = [(name, *twins) for name in OPERATORS for twins in TWINS if options_of(name).keys() >= set(twins)]


@pytest.fixture(scope="module")
def reference():
    with Reference() as opened:
        yield opened


@cache
def goldens(name):
    store = builtin_store()
    cases = store.suite(store.version(), OPERATORS[name].suite).cases()
    return [(case, read_model(case.model)) for case in cases]


def answers(name, change, reference):
    """Each golden whose last node `change` alters, with the changed model's outputs, or None if refused."""
    for case, model in goldens(name):
        node = model.nodes[-1]
        options = {**node.options, **change(node.options)}
        if options == node.options:
            continue
        changed = replace(model, nodes=(*model.nodes[:-1], replace(node, options=options)))
        try:
            if case.source == "oracle":
                yield case, evaluate(changed, OPERATORS, case.inputs, case.state)
            else:
                yield case, reference.outputs(write_model(changed), case.inputs, case.state)
        except (NoOracle, ReferenceFailed):
            yield case, None


def noticed(name, change, reference, refusal_counts=False):
    return any(
        refusal_counts if outputs is None else not POLICY.accepts(case, outputs)
        for case, outputs in answers(name, change, reference)
    )


@pytest.mark.parametrize(("name", "option"), OPTIONS)
def test_resetting_an_option_is_noticed(name, option, reference):
    value = NEUTRAL.get(option, options_of(name)[option])
    assert noticed(name, lambda _: {option: value}, reference, (name, option) in STRUCTURAL)


@pytest.mark.parametrize(("name", "one", "other"), SWAPS)
def test_swapping_twin_options_is_noticed(name, one, other, reference):
    assert noticed(name, lambda options: {one: options[other], other: options[one]}, reference)


def test_a_change_without_effect_is_not_noticed(reference):
    def change(options):
        return {"pot_scale_int16": not options["pot_scale_int16"]}

    found = list(answers("ADD", change, reference))
    assert len(found) == len(goldens("ADD"))
    assert all(outputs and POLICY.accepts(case, outputs) for case, outputs in found)


@pytest.mark.parametrize("name", [name for name in OPERATORS if listed(name)])
def test_listed_options_exist(name):
    assert listed(name) <= options_of(name).keys()
