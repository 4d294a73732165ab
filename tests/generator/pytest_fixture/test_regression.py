"""The fixture's golden file, when it is older than the tool."""

from dataclasses import replace

import numpy as np
import pytest

import user_models as models
from armnn_generator.user_models.spec import ModelSpec
from armnn_generator.user_models.suite import model_suite
from armnn_golden.messages import Listener
from armnn_golden.storage import goldenfile, sealed


@pytest.fixture
def original_datadir(tmp_path):
    """Where pytest-regressions keeps goldens."""
    (tmp_path / "kept").mkdir()
    return tmp_path / "kept"


def test_a_golden_of_format_1_is_stale_only_if_its_content_is(
    reference, armnn_regression, original_datadir, tmp_path, monkeypatch
):
    file = tmp_path / "x.npy"
    np.save(file, np.linspace(-1, 1, 48).reshape(4, 4, 3))
    (case,) = model_suite(ModelSpec(models.classifier(), file), "model", reference, Listener()).cases
    with monkeypatch.context() as patch:
        patch.setattr(sealed, "FORMAT", 1)
        (original_datadir / "old.h5").write_bytes(goldenfile.encode([replace(case, sample="")]))
    with pytest.raises(pytest.skip.Exception, match="the golden is current"):
        armnn_regression.check(models.classifier(), file, labels=[2], basename="old")
    with pytest.raises(AssertionError, match="1 added, 1 removed"):
        armnn_regression.check(models.classifier(), file, normalize=(0, 2), basename="old")
