"""The graphs that a seed gives."""

import hashlib
import math
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from armnn_generator.search.drawing import DRAWN, build, draw_graph
from armnn_generator.search.plan import Plan, Step
from armnn_generator.search.trials import Referee
from armnn_generator.tflite.flatbuffer import write_model
from armnn_runner.faults.traits import profiles


@pytest.fixture(scope="module")
def graphs():
    return [draw_graph(0, number) for number in range(400)]


def test_every_operator_draws_graphs_that_the_reference_confirms(reference):
    referee = Referee(reference)
    drawn = [draw_graph(1, number, [name]) for name in DRAWN for number in range(3)]
    confirmed = referee.agreed(drawn)
    # The reference gets this one wrong in nearly every form.
    assert {each.case.operators[0] for each in confirmed} >= set(DRAWN) - {"LOCAL_RESPONSE_NORMALIZATION"}
    assert all(len(set(each.case.operators)) == 1 for each in confirmed)
    assert len(confirmed) > 0.85 * len(drawn)


@pytest.mark.parametrize(("error", "counts"), [(0, True), (1e-6, True), (6e-6, False), (1, False)])
def test_a_graph_counts_only_if_its_oracle_is_well_within_the_limit(reference, error, counts):
    graph = build(Plan("one", (Step(1, "ABS", {"size 0": 30}),)))
    outputs = tuple(x * (1 + error) for x in graph.draft.outputs)
    doubted = replace(graph, draft=replace(graph.draft, outputs=outputs))
    assert bool(Referee(reference).agreed([doubted])) == counts


def test_graphs_have_every_length_type_and_oddity(graphs):
    models = [graph.draft.model for graph in graphs]
    assert {len(model.nodes) for model in models} == set(range(1, 13))
    tensors = [tensor for model in models for tensor in model.tensors if tensor.data is None]
    assert {tensor.dtype.name for tensor in tensors} >= {"float32", "int8", "uint8", "int16", "int32", "bool"}
    zero_points = {(x.dtype.name, x.quantization.zero_points[0]) for x in tensors if x.quantization}
    assert zero_points > {("int8", -128), ("int8", 0), ("int8", 127), ("uint8", 0), ("uint8", 255)}
    assert max(math.prod(tensor.shape) for tensor in tensors) > 20_000
    traits = {
        (name, trait)
        for model in models
        for name, found in profiles(write_model(model))[0]
        for trait in found
    }
    assert traits > {
        ("SPLIT_V", "output: unused"),
        ("CONV_2D", "output: shared"),
        ("ADD", "operand 1: constant"),
        ("ADD", "operand 0: used elsewhere"),
        ("RESHAPE", "reads: SHAPE"),
    }


def test_a_plan_builds_the_graph_that_it_was_drawn_with(graphs):
    for graph in graphs[:150]:
        again = build(graph.plan)
        assert (write_model(again.draft.model), again.plan) == (write_model(graph.draft.model), graph.plan)


def test_a_step_keeps_its_types_and_shapes_when_the_others_go(graphs):
    def result(graph, key):
        last = max(node for node, each in enumerate(graph.step_keys) if each == key)
        tensor = graph.draft.model.tensors[graph.draft.model.nodes[last].outputs[0]]
        return tensor.dtype, tensor.shape

    pairs = [(graph, graph.plan.steps[-1].key) for graph in graphs[:150]]
    alone = [(graph, key, built) for graph, key in pairs if (built := build(graph.plan.only({key})))]
    assert len(alone) > 0.95 * len(pairs)
    assert all(result(graph, key) == result(built, key) for graph, key, built in alone)


def digest(graphs):
    return hashlib.sha256(b"".join(write_model(graph.draft.model) for graph in graphs)).hexdigest()


def test_a_seed_gives_the_same_graphs_in_another_process_and_order(graphs):
    program = (
        "from test_drawing import *; print(digest([draw_graph(0, n) for n in reversed(range(60))][::-1]))"
    )
    env = {**os.environ, "PYTHONHASHSEED": "7", "PYTHONPATH": os.path.dirname(__file__)}
    done = subprocess.run(
        [sys.executable, "-c", program], env=env, capture_output=True, text=True, check=True
    )
    assert done.stdout.strip() == digest(graphs[:60]) != digest([draw_graph(1, n) for n in range(60)])
