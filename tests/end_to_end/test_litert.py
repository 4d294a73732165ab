"""`run --delegate` as the README gives it: in the tool's own Python, under ai-edge-litert."""

import shlex
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from armnn_runner.targets.install import cache
from armnn_runner.targets.install.host import find_arch

CASES = {
    "gather_nd/rows-int8": "pass",
    "lstm/cifg-float32": "pass",
    "lstm/steps-plain-float32": "mismatch",
    "broadcast_to/1x4_to_3x4-int8": "unsupported",
    "fully_connected/rank=1-float32": "error",
    "fill/runtime_value-float32": "crash",
}


@pytest.fixture
def own_python(armnn, tmp_path):
    """This environment's Python on the C library that the delegate was built for, which a host may lack."""
    sysroot = cache.root() / "parts" / f"trixie-{find_arch().debian}"
    (loader,) = sysroot.glob("usr/lib/*/ld-linux-*.so.*")
    environment = tmp_path / "environment"
    (environment / "bin").mkdir(parents=True)
    for name in ("lib", "pyvenv.cfg"):
        (environment / name).symlink_to(Path(sys.prefix, name))
    python = environment / "bin" / "python"
    libraries = f"{loader.parent}:{sysroot / 'armnn'}"
    start = [loader, "--library-path", libraries, "--argv0", python, Path(sys.executable).resolve()]
    python.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, start))} "$@"\n')
    python.chmod(0o755)
    return python


def test_a_delegate_runs_and_is_signed_off_under_litert(cli, armnn, own_python):
    cli.command = (own_python, "-m", "armnn_golden")
    options = [f"--option={key}={value}" for key, value in armnn.options.items()]
    selection = [f"-k{case}*" for case in CASES]
    cli("run", "--delegate", armnn.library, *options, *selection, "-o", "litert.h5", code=1)
    report = cli.report("litert.h5")
    assert report["environment"]["interpreter"] == f"ai-edge-litert {version('ai-edge-litert')}"
    assert cli.statuses("litert.h5") == CASES
    delegated = {result["case"]: result["delegated"] for result in report["results"]}
    assert (delegated["gather_nd/rows-int8"], delegated["broadcast_to/1x4_to_3x4-int8"]) == (
        ["GATHER_ND"],
        [],
    )

    cli("run", "--target", armnn.name, *selection, "-o", "tflite.h5")
    assert cli.report("tflite.h5")["environment"]["interpreter"].startswith("tflite-runtime")
    assert "ai-edge-litert" in cli("compare", "tflite.h5", "litert.h5").stdout
