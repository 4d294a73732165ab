"""Of a large set, only a few samples feed the cases of its operators."""

import numpy as np
import pytest

import user_models as models
from armnn_generator.authoring.dtypes import i8
from armnn_generator.user_models.numbering import StoredSuite
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.suite import model_suite
from armnn_golden.messages import Listener
from armnn_golden.storage import goldenfile

PIXELS = list(np.random.default_rng(0).integers(-128, 128, (25, 1, 4, 4, 3)).astype(np.int8))


@pytest.fixture(scope="module")
def quantized(reference):
    return model_suite(ModelSpec(models.classifier(i8), PIXELS[:-1]), "m", reference, Listener())


def test_intermediates_are_kept_once_and_for_four_samples(quantized, tmp_path):
    cuts = [case for case in quantized.cases if "op-" in case.id]
    assert {case.steps for case in cuts} == {4}
    (tmp_path / "m.h5").write_bytes(goldenfile.encode(quantized.cases))
    assert np.array_equal(cuts[0].outputs[0], cuts[1].inputs[0])
    assert (tmp_path / "m.h5").read_bytes().count(cuts[0].outputs[0].tobytes()) == 1
    goldenfile.GoldenFile(tmp_path / "m.h5", "m").verify()


def test_one_more_sample_leaves_the_other_cases(quantized, reference):
    stored = StoredSuite(quantized.cases, quantized.source)
    again = model_suite(
        ModelSpec(models.classifier(i8), PIXELS[::-1]), "m", reference, Listener(), stored=stored
    )
    now = {case.id: case for case in again.cases}
    assert all(now[case.id].content_hash() == case.content_hash() for case in quantized.cases)


def test_the_reference_is_corrected_on_samples_that_are_not_traced(make):
    inputs = list(np.random.default_rng(1).normal(size=(6, 1, 3, 3, 3)))
    cases = make(models.normalized(), inputs=inputs, per_operator=True)
    assert {case.source for name, case in cases.items() if "sample" in name} == {"oracle"}
