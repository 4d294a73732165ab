"""An anonymous reproducer names no path, host or user, and still runs."""

import json
import re
import shlex
import socket
import subprocess
from dataclasses import replace

import pytest

from armnn_generator.explain.origin import Origin
from armnn_generator.explain.redact import private_options, redacted
from armnn_runner.targets.install import install
from builds import copy_build
from made_up_runs import ENVIRONMENT

ASSERTS = "mean/rank=5-float32"


def anonymous(cli, case, *flags):
    """The words of the printed command, and the text of the files that describe the fault."""
    shown = cli("explain", case, *flags, "--anonymize", "-o", "bug", code=1).stdout
    text = "".join((cli.folder / "bug" / name).read_text() for name in ("case.json", "report.md"))
    # A processor's name may have a slash.
    return shlex.split(shown.rpartition("Run it with: ")[2]), re.sub("Processor: .*", "", text)


def run(cli, *words):
    return subprocess.run(words, cwd=cli.folder, capture_output=True, text=True)


def test_a_users_build_is_named_only_by_the_printed_command(cli, armnn, tmp_path):
    build = copy_build(armnn, tmp_path / "carol's secret build", plug_ins_in="backends")
    delegate = (build / "libarmnnDelegate.so").rename(build / f"libarmnnDelegate-{socket.gethostname()}.so")
    options = ("--option=serialize-to-dot=secret.dot", "--option=number-of-threads=2")
    command, text = anonymous(cli, ASSERTS, "--target", armnn.name, "--delegate", delegate, *options)
    assert "MeanLayer.cpp:66" in text and "number-of-threads=2" in text
    assert "/" not in text.replace("PATH/libarmnnDelegate.so", "")
    assert not re.search(rf"\b{re.escape(socket.gethostname())}\b", text)
    assert not any(b"secret" in path.read_bytes() for path in (tmp_path / "bug").iterdir())

    assert "MeanLayer.cpp:66" in run(cli, *command).stderr
    bare = run(cli, *command[:2])
    assert bare.returncode == 2 and "give --delegate PATH/libarmnnDelegate.so" in bare.stdout


def test_pyarmnn_gets_its_plug_ins_from_the_printed_command(cli):
    command, text = anonymous(
        cli, "fully_connected/rank=1-float32", "--target", install("pyarmnn-23.08").name
    )
    assert "/" not in text
    assert json.loads((cli.folder / "bug/case.json").read_text())["options"] == {}
    assert "The backend threw" in run(cli, *command).stdout
    assert "--option dynamic-backends-path=..." in run(cli, *command[:2]).stdout


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("python: /srv/our next product/armnn/src/Layer.cpp:66: void", "python: Layer.cpp:66: void"),
        ("at function Parse [../ours/TfLiteParser.cpp:12]", "at function Parse [TfLiteParser.cpp:12]"),
        ("cannot open '/data/x.bin' or ~/y or cache/z.bin", "cannot open '<path>' or <path> or <path>"),
        ("/home/erin/my own build/lib.so: no symbol", "<path>: no symbol"),
        ("cannot read tuned.csv", "cannot read <path>"),
        ("Linux 6.1-rig7 by dave_2 and erin", "Linux 6.1-<name> by <name>_2 and <name>"),
        ("pi@gate.example.org, rig7.example.org", "<name>@<name>, <name>"),
        ("input/output of a pipeline: 1 / 2", "input/output of a pipeline: 1 / 2"),
    ],
)
def test_a_message_loses_its_paths_and_names_and_nothing_else(monkeypatch, text, left):
    monkeypatch.setenv("LOGNAME", "dave")
    origin = replace(
        Origin.of_run(ENVIRONMENT, ENVIRONMENT.load_policy(), "CpuRef"),
        machine={"host": "rig7.example.org"},
        delegate="/home/erin/my own build/libarmnnDelegate.so",
        options={"gpu-tuning-file": "tuned.csv"},
        python=("ssh", "pi@gate.example.org", "python3"),
    )
    assert redacted(text, origin) == left


def test_the_text_of_an_unknown_option_is_private():
    options = {"npu-server": "rig7", "npu-cores": "2", "logging-severity": "info", "gpu-tuning-file": "1"}
    assert list(private_options(options)) == ["npu-server", "gpu-tuning-file"]
