"""Of a large set, only a few samples are traced or measured. The others must still be judged well."""

import h5py
import numpy as np
import pytest

import user_models as models
from armnn_generator.authoring.dtypes import i8
from armnn_generator.limits.borrowing import MEASURED
from armnn_generator.limits.noise import Draw
from armnn_generator.limits.terms import LimitMaker
from armnn_generator.user_models.numbering import StoredSuite
from armnn_generator.user_models.suite import model_suite
from armnn_golden.policy import load_policy
from armnn_golden.storage import goldenfile
from armnn_runner.verdicts.blind_spots import blind_spots

COUNT = MEASURED + 8
RANDOM = np.random.default_rng(0)
PIXELS = list(RANDOM.integers(-128, 128, (COUNT + 1, 1, 4, 4, 3)).astype(np.int8))


@pytest.fixture(scope="module")
def quantized(reference):
    return model_suite(models.classifier(i8), "m", inputs=PIXELS[:COUNT], reference=reference)


@pytest.fixture(scope="module")
def floats(reference):
    return model_suite(
        models.classifier(), "m", inputs=[x / 128 for x in PIXELS[:COUNT]], reference=reference
    )


def samples(suite):
    return [case for case in suite.cases if "sample" in case.id]


def test_intermediates_are_kept_once_and_for_four_samples(quantized, tmp_path):
    cuts = [case for case in quantized.cases if "op-" in case.id]
    assert {case.steps for case in cuts} == {4}
    (tmp_path / "m.h5").write_bytes(goldenfile.encode(quantized.cases))
    assert np.array_equal(cuts[0].outputs[0], cuts[1].inputs[0])
    assert (tmp_path / "m.h5").read_bytes().count(cuts[0].outputs[0].tobytes()) == 1
    file = goldenfile.GoldenFile(tmp_path / "m.h5", "m")
    file.verify()
    with h5py.File(tmp_path / "m.h5") as raw:
        errors = [group["error_0"] for name, group in raw["cases"].items() if "sample" in name]
        assert {error.dtype.kind for error in errors if error.ndim} == {"u"}
    stored = {case.id: case for case in file.cases()}
    for case in samples(quantized):
        wrote, read = case.own_limits[0].error, stored[case.id].own_limits[0].error
        assert (read.dtype, read.tolist()) == (wrote.dtype, wrote.tolist())


def test_further_samples_run_no_noise_through_the_body(quantized, reference, monkeypatch):
    maker, cases, disturbed = LimitMaker(reference), samples(quantized), set()
    for case in cases[:MEASURED]:
        maker.with_sample_limits(case)
    run = Draw.run
    monkeypatch.setattr(
        Draw, "run", lambda draw, nodes, *rest: disturbed.update(nodes) or run(draw, nodes, *rest)
    )
    assert maker.with_sample_limits(cases[-1]).twin
    assert {cases[-1].operators[index] for index in disturbed} == {"SOFTMAX"}


@pytest.mark.parametrize("kind", ["quantized", "floats"])
def test_every_sample_passes_with_no_blind_spot_and_needs_no_update(kind, request, opened, reference):
    cases = samples(request.getfixturevalue(kind))
    results = list(opened.results(cases, "CpuRef"))
    assert {result.status for result in results} == {"pass"}
    assert not [line for line in blind_spots(results, load_policy(), {}) if "gross" in line]
    assert all(case.twin and LimitMaker(reference).up_to_date(case) is case for case in cases)


def test_a_borrowed_limit_is_near_the_samples_own(quantized, reference):
    for case in samples(quantized):
        own = LimitMaker(reference).with_limits(case).own_limits[0].largest
        assert 0.7 * own <= case.own_limits[0].largest <= 3 * own


def test_no_sample_accepts_a_constant_or_a_small_float_error(quantized, floats):
    policy = load_policy()
    for case in samples(quantized):
        for constant in (-128, round(case.outputs[0].mean())):
            assert not policy.accepts(case, [np.full_like(case.outputs[0], constant)])
    for case in samples(floats):
        assert not policy.accepts(case, [case.outputs[0] * np.float32(1.0003)])


def test_a_further_sample_of_a_float_model_may_break_a_tie(make):
    t = models.Net()
    model = t.model(t.arg_max(t.tanh(t.input(1, 3)), t.indices(1), dtype=models.i32, output_type="INT32"))
    cases = make(model, inputs=[np.array([[0.5, 0.5, n / 100]]) for n in range(MEASURED + 1)])
    for case in cases.values():
        accepted = [load_policy().accepts(case, [np.full_like(case.outputs[0], n)]) for n in range(3)]
        assert accepted == [True, True, False]


def test_one_more_sample_leaves_the_others_limits(quantized, reference):
    stored = StoredSuite(quantized.cases, quantized.source)
    again = model_suite(models.classifier(i8), "m", inputs=PIXELS[::-1], reference=reference, stored=stored)
    now = {case.id: case for case in again.cases}
    assert all(now[case.id].content_hash() == case.content_hash() for case in quantized.cases)
    assert all(now[case.id].own_limits is case.own_limits for case in samples(quantized))


def test_the_reference_is_corrected_on_samples_that_are_not_traced(make):
    inputs = list(np.random.default_rng(1).normal(size=(6, 1, 3, 3, 3)))
    cases = make(models.normalized(), inputs=inputs, per_operator=True)
    assert {case.source for name, case in cases.items() if "sample" in name} == {"oracle"}
