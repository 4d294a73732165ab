"""`workaround` on real Arm NN. Its files are tried by an application that does not use the tool."""

import json
import shlex
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest

import armnn_golden
import user_models
import whole_models
from armnn_generator.authoring.dtypes import boolean, f32, i8, i32
from armnn_generator.operators.recurrent import Cell
from armnn_generator.tflite.flatbuffer import read_model, unpack
from armnn_runner.targets import install
from user_models import Net
from with_metadata import with_metadata

APPLICATION = Path(__file__).parents[1] / "application.py"
RANK_5_PADDING = [[0, 0]] * 4 + [[1, 1]]


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put_right(model, target="armnn-23.08", **given):
    Path("model.tflite").write_bytes(model)
    return armnn_golden.workaround("model.tflite", "fixed.tflite", target, **given)


def random_calls(count):
    model, random = read_model(Path("model.tflite").read_bytes()), np.random.default_rng(0)
    tensors = (model.tensors[each] for each in model.inputs)
    return [
        (random.uniform(-1, 1, (count, *each.shape)) * (1 if each.dtype.kind == "f" else 100)).astype(
            each.dtype
        )
        for each in tensors
    ]


def is_right(file, target, calls=None, backend="CpuRef"):
    """Whether the application gets from `file` on Arm NN what model.tflite gives on TFLite."""
    np.savez("calls.npz", *(random_calls(3) if calls is None else calls))
    options = json.dumps({"backends": backend, **target.options})
    words = [APPLICATION, file, "model.tflite", target.library, options, "calls.npz"]
    if subprocess.run([*target.python, *words], capture_output=True).returncode:
        return False
    pairs = zip(np.load("given.npz").values(), np.load("wanted.npz").values(), strict=True)
    return all(
        given.shape == wanted.shape
        and np.allclose(
            given, wanted, rtol=1e-4, atol=1e-4 if wanted.dtype.kind == "f" else 1, equal_nan=True
        )
        for given, wanted in pairs
    )


def changes(report):
    return [(each["index"], each.get("rewrite", "off")) for each in (*report.kept_off, *report.rewritten)]


def grouped(dtype):
    t = Net(dtype)
    return t.model(t.relu(t.conv(t.input(1, 5, 5, 6), t.weights(4, 3, 3, 3, limit=0.3, axis=0))))


def two_faults(between):
    """A PAD that is wrong, and a MEAN that aborts."""
    t = Net()
    x = t.pad(t.input(2, 2, 3, 2, 3), t.indices(RANK_5_PADDING))
    for _ in range(between):
        x = t.neg(x)
    return t.model(t.mean(x, t.indices([2])))


def constant_padded():
    t = Net()
    padded = t.pad(t.input(2, 3, constant=True), t.indices([[1, 0], [0, 1]]))
    return t.model(t.add(t.input(3, 4), padded))


def flattened():
    """As converters flatten: the batch size comes from a SHAPE."""
    t = Net()
    x = t.input(2, 3, 4)
    sizes = t.shape(t.input(2, 12), dtype=i32, out_type="INT32")
    return t.model(t.dense(t.reshape(t.relu(x), sizes)))


def data_dependent():
    """TFLite gives no delegate a graph in which a tensor's shape depends on values."""
    t = Net()
    x = t.neg(t.input(3, 4))
    paddings = t.cast(t.greater(t.input(2, 2), t.input(2, 2), dtype=boolean), dtype=i32)
    return t.model(t.reduce_max(t.pad(x, paddings), t.indices([0, 1]), keep_dims=True))


FAULTY = {
    "state": (user_models.recurrent, [(0, "off")]),
    "fusion": (user_models.badly_fused, [(1, "off")]),
    "unused output": (lambda: whole_models.unused_part(f32), [(0, "off")]),
    "hidden": (user_models.hidden_fault, [(1, "off")]),
    "two of 160": (lambda: two_faults(158), [(0, "off"), (159, "off")]),
    "groups": (lambda: grouped(i8), [(0, "split-groups")]),
    "bias": (whole_models.odd_bias, [(0, "rescale-bias")]),
    "constant": (constant_padded, [(0, "fold")]),
    "computed shape": (flattened, [(2, "fold")]),
}


@pytest.mark.parametrize("name", FAULTY)
def test_the_fewest_changes_put_a_model_right(armnn, name):
    make, wanted = FAULTY[name]
    report = put_right(make())
    assert changes(report) == wanted
    assert report.delegated == report.operators - len(report.kept_off)
    assert is_right("fixed.tflite", armnn)
    assert name == "hidden" or not is_right("model.tflite", armnn)


@pytest.mark.parametrize("source", [("--target", "armnn-23.08"), ("--run", "board.h5")])
def test_the_start_of_a_model_with_a_dynamic_shape_stays_on_arm_nn(cli, armnn, source):
    Path("model.tflite").write_bytes(data_dependent())
    cli("add", "model.tflite")
    cli("run", "--target", armnn.name, "-o", "board.h5", code=1)
    said = cli("workaround", "model", *source, "-o", "fixed.tflite", "--format", "json").stdout
    kept_off = {each["operator"]: each["fault"] for each in json.loads(said)["kept_off"]}
    assert kept_off == {"PAD": "dynamic-shape", "REDUCE_MAX": "dynamic-shape"}
    assert is_right("fixed.tflite", armnn, random_calls(1))
    assert not is_right("model.tflite", armnn, random_calls(1))
    assert armnn_golden.check("fixed.tflite", armnn.name)


def test_a_healthy_model_is_copied(armnn):
    report = put_right(user_models.classifier())
    assert Path("fixed.tflite").read_bytes() == user_models.classifier()
    assert "right on CpuRef as it is" in report.render()


def test_where_tflite_cannot_run_it_either_that_is_the_reason_given(cli, armnn):
    """Arm NN fails to load the comparison, and the target's TFLite pads no bools."""
    t = Net()
    truths = t.equal(t.input(3, 5), t.input(5), dtype=boolean)
    (cli.folder / "m.tflite").write_bytes(t.model(t.pad(truths, t.indices([[1, 0], [0, 1]]), dtype=boolean)))
    said = cli("workaround", "m.tflite", "--target", armnn.name, "-o", "fixed.tflite", code=1).stdout
    assert "BOOL is currently not supported by Pad" in said and "a failure of the target's TFLite" in said
    assert not (cli.folder / "fixed.tflite").exists()


def test_the_file_drops_in(armnn):
    t = Net()
    padded = t.pad(t.input(1, 2, 2, 3, 4), t.indices(RANK_5_PADDING))
    model = t.model(t.dense(t.reshape(padded, t.indices([1, 72])), 500), padded)
    model = with_metadata(user_models.signed(model, ["in"], ["scores", "padded"]), labels=["a", "b"])
    assert changes(put_right(model)) == [(0, "off")]
    fixed = Path("fixed.tflite").read_bytes()

    def outside(content):
        root = unpack(content)
        graph, (signature,) = root.subgraphs[0], root.signatureDefs
        ports = [graph.tensors[each].name for each in (*graph.inputs, *graph.outputs)]
        aliases = [
            (a.name, graph.tensors[a.tensorIndex].name) for a in (*signature.inputs, *signature.outputs)
        ]
        metadata = [(each.name, bytes(root.buffers[each.buffer].data)) for each in root.metadata]
        return ports, signature.signatureKey, aliases, metadata

    assert outside(fixed) == outside(model)
    assert zipfile.ZipFile("fixed.tflite").read("names.txt") == b"a\nb"
    assert len(fixed) < len(model) + 2000 < 1.1 * len(model)


@pytest.mark.parametrize(
    "cell",
    [
        Cell(leading=(2, 3), warm=False),
        Cell(
            "cifg+peephole+projection+bias",
            (3, 2),
            warm=False,
            options={"time_major": True, "cell_clip": 0.4},
        ),
    ],
    ids=["plain", "full"],
)
def test_the_parser_gets_an_unrolled_lstm_only_if_the_state_is_reset(cell):
    t = Net()
    *operands, options = cell(t)
    model = t.model(t.tanh(t.unidirectional_sequence_lstm(*operands, **options)))
    inputs = [{"input_0": each} for each in np.random.default_rng(0).normal(size=(3, *operands[0].shape))]
    refused = put_right(model, "pyarmnn-23.08", inputs=inputs)
    assert not refused and "no fallback" in refused.render() and not Path("fixed.tflite").exists()
    report = put_right(model, "pyarmnn-23.08", inputs=inputs, reset_state=True)
    assert changes(report) == [(0, "unroll-lstm")]
    assert armnn_golden.check("fixed.tflite", "pyarmnn-23.08", inputs=inputs)


def test_a_reports_command_fixes_a_suite_and_the_sign_off_shows_it(cli, armnn, ssh):
    Path("armnn-golden.toml").write_text(
        f"store = 'goldens'\n[targets.board]\npython = {json.dumps([*ssh, *armnn.python])}\n"
        f"library = '{armnn.library}'\n"
        f"options.dynamic-backends-path = '{armnn.options['dynamic-backends-path']}'\n"
    )
    Path("m.tflite").write_bytes(user_models.recurrent())
    cli("add", "m.tflite")
    failed = cli("run", "--target", "board", "-o", "old.h5", code=1).stdout
    said = cli(*shlex.split(failed.partition("Put the model right: ")[2])[1:]).stdout
    assert "(lstm-state)" in said and "1 of its 2 operators" in said and "plain TFLite takes" in said
    cli(*shlex.split(said.partition("in its suite: ")[2])[1:])
    cli("run", "--target", "board", "-o", "new.h5")
    report = json.loads(cli("compare", "old.h5", "new.h5", "--format", "json").stdout)
    assert report["counts"] == {"fixed": 4}


def test_a_boards_run_file_is_enough_but_proves_nothing(cli, armnn):
    Path("model.tflite").write_bytes(user_models.crashing())
    cli("add", "model.tflite")
    cli("run", "--target", armnn.name, "-o", "board.h5", code=1)
    said = cli("workaround", "model", "--run", "board.h5", "-o", "fixed.tflite", "--format", "json").stdout
    report = json.loads(said)
    assert (report["proven"], [each["operator"] for each in report["kept_off"]]) == (False, ["MEAN"])
    assert is_right("fixed.tflite", armnn)
    assert "model.tflite" in cli.error(
        "workaround", "model.tflite", "--run", "board.h5", "-o", "model.tflite"
    )


def test_a_trained_lstm_follows_the_reference_for_100_calls(armnn, test_data):
    report = put_right((test_data / "models/lstm_f32.tflite").read_bytes())
    assert (report.kept_off[0]["fault"], report.delegated, report.operators) == ("lstm-state", 3, 4)
    digits = np.load(test_data / "digits.npz")["images"][:100].reshape(100, 1, 28, 28) / np.float32(255)
    assert is_right("fixed.tflite", armnn, [digits]) and not is_right("model.tflite", armnn, [digits])


def models_in(test_data):
    """With any inputs that came with them. The reference is no judge of those named ref_*."""
    cases = [(each, each.with_name("inputs.npz")) for each in sorted(test_data.glob("f*/*/model.tflite"))]
    for model, inputs in [*cases, *((each, None) for each in sorted(test_data.glob("models/*.tflite")))]:
        given = {"inputs": inputs, "steps": model.parent.name.endswith("_steps")} if inputs else {}
        if not model.parent.name.startswith("ref_"):
            yield model, given


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_every_faulty_model_of_the_test_data_is_put_right(armnn, test_data):
    fixed, failed = [], []
    for model, given in models_in(test_data):
        statuses = {each["status"] for each in armnn_golden.check(model, armnn.name, **given).results}
        if statuses & {"mismatch", "crash", "error"}:
            report = put_right(model.read_bytes(), **given)
            calls = (
                [x if given["steps"] else x[None] for x in np.load(given["inputs"]).values()]
                if given
                else None
            )
            (fixed if report and is_right("fixed.tflite", armnn, calls) else failed).append(model)
    print(len(fixed), "were put right")
    assert not failed and len(fixed) > 20


@pytest.mark.slow
@pytest.mark.parametrize("name", ["state", "fusion", "unused output"])
def test_it_holds_on_emulated_cpuacc(name):
    target = install.install("armnn-23.08", arch="arm64")
    assert changes(put_right(FAULTY[name][0](), target.name, backends="CpuAcc"))
    assert is_right("fixed.tflite", target, backend="CpuAcc")
    assert not is_right("model.tflite", target, backend="CpuAcc")
