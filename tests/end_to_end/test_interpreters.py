"""Interpreters that Arm NN works under, and those that get the blame when it does not."""

import json
import subprocess
import sys

import pytest

from armnn_runner.targets.install import parts
from armnn_runner.targets.install.host import find_arch
from armnn_runner.targets.install.releases import PYTHON
from builds import copy_build


@pytest.fixture
def with_package(armnn, tmp_path):
    """Declares the target `mine`: the installed Python, with what pip installs for these words."""

    def declare(*words):
        folder = tmp_path / "packages"
        pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--only-binary=:all:"]
        subprocess.run([*pip, f"--python-version={PYTHON}", f"--target={folder}", *words], check=True)
        python = [*armnn.python, "-c", f"import sys; sys.path.insert(0, {str(folder)!r}); exec(sys.argv[2])"]
        copy_build(armnn, tmp_path / "build")
        (tmp_path / "armnn-golden.toml").write_text(
            f"[targets.mine]\nlibrary = 'build'\npython = {json.dumps(python)}"
        )

    return declare


@pytest.mark.slow
def test_an_interpreter_that_spoils_per_channel_weights_is_the_culprit(cli, with_package):
    with_package("--no-deps", "ai-edge-litert==2.1.0")
    checked = cli("targets", "check", "mine", code=1, env={"ARMNN_GOLDEN_INTERPRETER": "ai-edge-litert"})
    assert "is broken by the interpreter: ai-edge-litert 2.1.0 keeps one zero point" in checked.stdout
    assert "remedy: use ai-edge-litert 2.1.4 or later" in checked.stdout
    assert "CpuRef       works\n  CpuAcc" in cli("targets", "check", "mine").stdout


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the installed wheel is for Python 3.11")
def test_tflite_runtime_under_numpy_2_gets_its_remedy(cli, armnn):
    runtime = parts.location(f"tflite-runtime-2.14-{find_arch().debian}")
    refusal = cli.error("targets", "check", "--delegate", armnn.library, env={"PYTHONPATH": str(runtime)})
    assert "tflite-runtime 2.14.0 is built for NumPy 1" in refusal
    assert "pip install 'numpy<2'" in refusal


@pytest.mark.slow
@pytest.mark.parametrize(
    ("requirement", "name"), [("ai-edge-litert==2.1.4", "ai-edge-litert"), ("tensorflow", "tensorflow")]
)
def test_the_oldest_litert_and_full_tensorflow_work(cli, with_package, requirement, name):
    with_package(requirement)
    cases = ("-k", "conv_2d/same-int[8]", "-k", "broadcast_to/1x4_to_3x4-int8")
    cli("run", "--target", "mine", *cases, "-o", "run.h5", env={"ARMNN_GOLDEN_INTERPRETER": name})
    report = cli.report("run.h5")
    assert report["environment"]["interpreter"].startswith(name)
    found = [(result["status"], result["reference"]) for result in report["results"]]
    assert found == [("unsupported", "agrees"), ("pass", "agrees")]
