import codecs
from dataclasses import replace

import numpy as np
import pytest

from armnn_golden.errors import GoldenError
from armnn_golden.policy import load_policy
from samples import relu

CASE = relu("relu/one")
RULES = """\
[[rule]]
match = { class = "elementwise", dtype = "float32", backend = "CpuAcc" }
relative = 1e-3
absolute = 0.5

[[rule]]
match = { case = "relu/*", option = "enable-fast-math" }
relative = 1e-2
"""


@pytest.fixture
def policy_of(tmp_path):
    def load(content):
        path = tmp_path / "mý policy.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_policy(path)

    return load


def settings(policy, backend, options={}):  # noqa: B006
    found = policy.tolerance(CASE, CASE.outputs[0], backend, options)
    return found.relative, found.absolute


def test_the_last_rule_to_set_a_key_wins(policy_of):
    policy = policy_of(RULES)
    assert settings(policy, "CpuRef") == (1e-5, 1e-6)
    assert settings(policy, "CpuAcc", {"enable-fast-math": "false"}) == (1e-3, 0.5)
    assert len(policy.warnings()) == 1
    assert "rule 2 matches nothing" in policy.warnings()[0]
    assert settings(policy, "CpuAcc", {"enable-fast-math": "1"}) == (1e-2, 0.5)
    assert not policy.warnings()


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + RULES.encode(),
        RULES.replace("\n", "\r\n").encode("utf-16"),
        RULES.replace("CpuAcc", "cpuacc").replace("float32", "FLOAT32").replace("1e-3", '"1e-3"').encode(),
        RULES.replace(" = ", "\u00a0= ").encode(),
    ],
    ids=["bom", "utf-16-crlf", "letter-case", "no-break-spaces"],
)
def test_a_file_reads_alike_however_it_was_saved(policy_of, saved):
    assert settings(policy_of(saved), "CpuAcc") == (1e-3, 0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[[rule]]\nrelativ = 1", "rule 1: unknown key 'relativ'; did you mean 'relative'"),
        ("[[rules]]\nsteps = 1", "did you mean 'rule'"),
        ("[rule]\nsteps = 1", "two brackets"),
        ("[[rule]]\nsteps = -1", "0 or more"),
        ("[[rule]]\nabsolute = nan", "0 or more"),
        ("[[rule]]\nabsolute = true", "0 or more"),
        ("[[rule]]\nmatch = { backend = 'CpuAc' }\nsteps = 1", "did you mean 'CpuAcc'"),
        ("[[rule]]\nmatch = { case = [] }\nsteps = 1", "'case' must be"),
        ("[[rule]]\nmatch = { case = 'a' }", "sets nothing"),
        ("[[rule", "not valid TOML"),
        (b"# \xe9", "line 1 is not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(policy_of, text, message):
    with pytest.raises(GoldenError, match=f"mý policy.toml.*{message}"):
        policy_of(text)


def test_steps_are_for_quantized_outputs_and_relative_for_floats(policy_of):
    policy = policy_of("[[rule]]\nrelative = 0.5\nsteps = 1\n")
    golden = np.full((1, 4), 100, np.int32)
    assert policy.accepts(replace(CASE, outputs=(golden,), quanta=(1.0,)), [golden + 1])
    assert not policy.accepts(replace(CASE, outputs=(golden,), quanta=(1.0,)), [golden + 2])
    assert not policy.accepts(replace(CASE, outputs=(golden,)), [golden + 1])


def test_a_rounding_bias_within_one_step_is_caught_on_enough_elements():
    def accepts(error):
        golden = np.zeros((1, len(error)), np.int8)
        return load_policy().accepts(replace(CASE, outputs=(golden,), quanta=(1.0,)), [np.int8([error])])

    assert accepts([1, -1] * 128)
    assert accepts([1, 0] * 100)
    assert not accepts([1, 0] * 128)


def test_fp16_reduction_loosens_the_default():
    assert settings(load_policy(), "CpuRef", {"reduce-fp32-to-fp16": "true"})[0] > 1e-3
    assert settings(load_policy(), "CpuRef", {"reduce-fp32-to-fp16": "false"})[0] == 1e-5
