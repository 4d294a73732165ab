"""The product as users get it: installed in a new environment, and used outside the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*words, cwd=None, code=0):
    done = subprocess.run(
        [*map(str, words)], cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout + done.stderr


def check_installation(python, requirement, folder):
    call(python, "-m", "venv", folder / "venv")
    call(folder / "venv/bin/pip", "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement)

    def tool(*words, code=0):
        return call(folder / "venv/bin/armnn-golden", *words, cwd=folder, code=code)

    assert "PASSED" in tool("run", "--target", "xnnpack", "--no-check-memory", "-k", "quantize/*")
    tool("targets", "install", "armnn-23.08")
    assert str(folder) in tool(
        "run", "--target", "armnn-23.08", "--no-check-memory", "-k", "lstm/*", "-k", "add/*", "-o", "run.h5"
    )
    assert "APPROVE" in tool("compare", "run.h5", "run.h5", "--allow-same-build", "-o", "page.html")
    tool("update-goldens", "--check", "-k", "conv_2d/*")
    assert "read-only" in tool("update-goldens", "--yes", code=2)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel(wheel, armnn, tmp_path):
    check_installation(sys.executable, wheel, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["3.10", "3.13"])
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_oldest_and_the_newest_python(wheel, version, origin, tmp_path, monkeypatch):
    python = shutil.which(f"python{version}")
    if not python or subprocess.run([python, "-V"], capture_output=True).returncode:
        pytest.skip(f"python{version} is not on PATH")
    monkeypatch.setenv("ARMNN_GOLDEN_CACHE", str(tmp_path / "cache"))
    check_installation(python, wheel if origin == "wheel" else f"git+{ROOT.as_uri()}", tmp_path)
